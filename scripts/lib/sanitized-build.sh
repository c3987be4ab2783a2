# shellcheck shell=bash
# The build that the tests run and that clang-tidy reads, for scripts/test and scripts/lint.

SANITIZED=build-sanitized

configure_sanitized() {
    # An existing folder is brought up to date, so that its list of sources is the present one.
    if [[ -f $SANITIZED/build.ninja ]]; then
        ninja --quiet -C "$SANITIZED" build.ninja
    else
        meson setup "$SANITIZED" -Db_sanitize=address,undefined -Doptimization=1 -Dwerror=true
    fi
}

build_sanitized() {
    configure_sanitized && ninja --quiet -C "$SANITIZED" -j "$(nproc)" -k 0 "$@"
}
