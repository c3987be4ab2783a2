# shellcheck shell=bash
# Puts a real kubectl at .venv/bin/kubectl, for scripts/setup.

install_kubectl_from_conda_forge() {
    has_command micromamba || return 1
    local prefix=$PWD/.venv/kubernetes-client
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels \
        --channel conda-forge kubernetes-client >&2 &&
        ln -sf ../kubernetes-client/bin/kubectl .venv/bin/kubectl
}

install_kubectl() {
    [[ -x .venv/bin/kubectl ]] && return 0
    say "installing kubectl"
    install_kubectl_from_conda_forge && return 0
    if ! has_command kubectl; then
        has_command apt-get || fail "the tests need kubectl; install it, then run this again"
        # Debian 13 renamed the package, and Ubuntu has neither name.
        local package
        package=$(apt-cache search --names-only '^(kubectl|kubernetes-client)$' | sort | head -n 1)
        package=${package%% *}
        apt_install "${package:-kubernetes-client}"
    fi
    ln -sf "$(command -v kubectl)" .venv/bin/kubectl
}
