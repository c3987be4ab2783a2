# shellcheck shell=bash
# The background processes of scripts/test-cluster. Each has a name, a log and a PID file.

# Below the ephemeral range, so that no client takes the port of a restarting API server.
free_ports() {
    python3 - "$1" <<'END'
import random, socket, sys
wanted = int(sys.argv[1])
for port in random.sample(range(12000, 30000), 1000):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            continue
    print(port)
    wanted -= 1
    if not wanted:
        break
END
}

# Tells a process from a later one with the same id. Fails for one that has ended.
start_time_of() {
    local stat fields
    { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    # The first thread can be a zombie while the others still hold sockets.
    [[ ${fields[0]} != Z || ${fields[17]} -gt 1 ]] && echo "${fields[19]}"
}

record_process() { echo "$2 $(start_time_of "$2")" >"$DIR/pids/$1"; }

start_process() {
    local name=$1
    shift
    (cd "$DIR" && exec setsid "$@") </dev/null >>"$DIR/logs/$name.log" 2>&1 &
    record_process "$name" $!
    disown
}

pid_of() {
    local pid started
    [[ -f $DIR/pids/$1 ]] && read -r pid started <"$DIR/pids/$1" &&
        [[ -n $started && $(start_time_of "$pid") == "$started" ]] && echo "$pid"
}

is_running() { pid_of "$1" >/dev/null; }

# The state is disposable, so nothing needs a graceful stop.
stop_process() {
    local pid deadline=$((SECONDS + 60))
    pid=$(pid_of "$1") || return 0
    kill -KILL "$pid" 2>/dev/null || true
    while is_running "$1"; do
        ((SECONDS < deadline)) || fail "$1 (process $pid) does not stop"
        sleep 0.05
    done
}

stop_all_processes() {
    local file
    for file in "$DIR"/pids/*; do stop_process "${file##*/}"; done
}

# wait_for NAME COMMAND...: until the command succeeds, unless the named process ends first.
wait_for() {
    local name=$1 deadline=$((SECONDS + 120)) problem
    shift
    until "$@" >/dev/null 2>&1; do
        if ! is_running "$name"; then
            problem="stopped"
        elif ((SECONDS >= deadline)); then
            problem="was not ready in two minutes"
        else
            sleep 0.2
            continue
        fi
        tail -n 5 "$DIR/logs/$name.log" >&2
        fail "$name $problem; above is the end of its log"
    done
}
