# shellcheck shell=bash
# The Python environment in .venv, for scripts/setup.

create_venv() {
    local python=${PYTHON:-python3}
    if [[ ! -x .venv/bin/python || ! -x .venv/bin/pip ]]; then
        "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 13))' ||
            fail "found $("$python" -V), but TensorFlow needs 3.10 to 3.13;" \
                "name another, as in: PYTHON=python3.13 scripts/setup"
        say "creating .venv"
        "$python" -m venv --clear .venv
    fi
    [[ -x .venv/bin/uv ]] || .venv/bin/python -m pip install --quiet uv >&2
}

# A copy of each installed list is kept, so that an unchanged list costs one comparison.
install_requirements() {
    local list=requirements/$1.txt installed=.venv/installed/$1.txt python=${2:-.venv}/bin/python
    cmp -s "$list" "$installed" && return 0
    say "installing $list"
    # Without bytecode, the first import of TensorFlow is slow in every replica at once.
    # uv does not read pip's configuration, so pip is the fallback behind a mirror.
    .venv/bin/uv pip install --quiet --compile-bytecode --python "$python" -r "$list" ||
        "$python" -m pip install --quiet -r "$list" >&2 ||
        fail "could not install $list; the messages above say why"
    install -D -m 644 "$list" "$installed"
}

# For a list that cannot share an environment with the others.
install_apart() {
    [[ -x .venv/$1/bin/pip ]] || .venv/bin/python -m venv ".venv/$1"
    install_requirements "$1" ".venv/$1"
}
