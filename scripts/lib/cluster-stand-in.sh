# shellcheck shell=bash
# The stand-in node of scripts/test-cluster, which is tests/cluster/stand_in_node.py.

check_stand_in_requirements() {
    require_commands bwrap:bubblewrap cc:build-essential
    local refusal
    refusal=$(bwrap --unshare-pid --unshare-uts --ro-bind / / --proc /proc true 2>&1) ||
        unavailable "the stand-in node needs bubblewrap, which cannot run here: $refusal"
}

start_stand_in() {
    mkdir -p "$DIR/node/images"
    ln -s "$(mktemp -d /dev/shm/wherry-test-cluster-XXXXXX)" "$DIR/memory"
    cc -D_GNU_SOURCE -shared -fPIC -o "$DIR/node/bind.so" "$ROOT/tests/cluster/stand_in_bind.c"
    start_process node python3 -B "$ROOT/tests/cluster/stand_in_node.py" "$DIR"
}

describe_image() { python3 -B "$ROOT/tests/cluster/image.py" --describe-in "$DIR/node/images" "$@"; }

remove_memory_volumes() {
    if [[ -L $DIR/memory ]]; then rm -rf "$(readlink "$DIR/memory")" "$DIR/memory"; fi
}
