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

has_conda_packages() { [[ $(cat "$1/installed" 2>/dev/null) == "${*:2}" ]]; }

# Takes a folder, and the packages for it.
install_conda_packages() {
    has_conda_packages "$@" && return 0
    command -v micromamba >/dev/null ||
        unavailable "$2 comes from conda-forge, through micromamba; install micromamba" \
            "(https://mamba.readthedocs.io), then run this again"
    # Clusters that start side by side install once.
    (
        flock 9
        has_conda_packages "$@" && exit 0
        say "installing ${*:2}"
        rm -rf "$1" &&
            micromamba create --quiet --yes --prefix "$1" --override-channels \
                --channel conda-forge "${@:2}" >&2 &&
            echo "${*:2}" >"$1/installed"
    ) 9<"$ROOT/scripts/lib" || unavailable "could not install ${*:2} in $1"
}

install_control_plane() {
    require_commands openssl:openssl curl:curl python3:python3 setsid:util-linux
    install_conda_packages "$PREFIX" "${CONDA_PACKAGES[@]}"
}

# SeaweedFS serves S3 to the tests. Prints its program's path.
install_s3() {
    install_conda_packages "$ROOT/.venv/seaweedfs" seaweedfs=4
    echo "$ROOT/.venv/seaweedfs/bin/weed"
}
