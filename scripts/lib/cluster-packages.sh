# shellcheck shell=bash
# The programs that scripts/test-cluster runs.

CONDA_PACKAGES=(kubernetes-server=1.34 kubernetes-client=1.34 etcd coredns)
PREFIX=$ROOT/.venv/kubernetes-server
# shellcheck disable=SC2034
BIN=$PREFIX/bin

# Each entry is a command, a colon, and the Debian package that has it.
require_commands() {
    local entry missing=()
    for entry in "$@"; do
        command -v "${entry%:*}" >/dev/null || missing+=("${entry#*:}")
    done
    ((${#missing[@]} == 0)) ||
        unavailable "programs are missing; on Debian, run: apt-get install ${missing[*]}"
}

has_conda_packages() { [[ $(cat "$PREFIX/installed" 2>/dev/null) == "${CONDA_PACKAGES[*]}" ]]; }

install_control_plane() {
    require_commands openssl:openssl curl:curl python3:python3 setsid:util-linux
    has_conda_packages && return 0
    command -v micromamba >/dev/null ||
        unavailable "Kubernetes comes from conda-forge, through micromamba; install micromamba" \
            "(https://mamba.readthedocs.io), then run this again"
    # Clusters that start side by side install once.
    (
        flock 9
        has_conda_packages && exit 0
        say "installing ${CONDA_PACKAGES[*]}"
        rm -rf "$PREFIX" &&
            micromamba create --quiet --yes --prefix "$PREFIX" --override-channels \
                --channel conda-forge "${CONDA_PACKAGES[@]}" >&2 &&
            echo "${CONDA_PACKAGES[*]}" >"$PREFIX/installed"
    ) 9<"$ROOT/scripts/lib" || unavailable "could not install ${CONDA_PACKAGES[*]} in $PREFIX"
}
