# shellcheck shell=bash
# A real node for scripts/test-cluster: the kubelet, containerd, kube-proxy and CoreDNS, in
# namespaces and a cgroup subtree of their own. cluster-node-init.sh sets up the inside.

NODE_ADDRESS=10.244.0.1
CNI_PLUGINS=/usr/lib/cni
CGROUP_CONTROLLERS=(blkio cpu cpuacct cpuset devices freezer hugetlb memory pids name=systemd)

check_kubelet_requirements() {
    ((EUID == 0)) || unavailable "a real kubelet needs root; use --node stand-in"
    [[ -d /sys/fs/cgroup/memory ]] ||
        unavailable "the real kubelet is confined only on cgroup v1; use --node stand-in"
    require_commands containerd:containerd runc:runc catatonit:catatonit iptables:iptables \
        ip:iproute2 "$CNI_PLUGINS/bridge:containernetworking-plugins" dpkg-query:dpkg \
        /usr/bin/python3:python3-venv
}

# Below the caller's own cgroups, so that the caller's limits hold for pods too.
create_cgroups() {
    local controllers path parent child name
    name=wherry-test-cluster-$API_PORT-$$
    while IFS=: read -r _ controllers path; do
        [[ " ${CGROUP_CONTROLLERS[*]} " == *" ${controllers%%,*} "* ]] || continue
        parent=/sys/fs/cgroup/${controllers#name=}${path%/}
        [[ -d $parent ]] || continue
        child=$parent/$name
        mkdir "$child" || unavailable "cannot create a cgroup in $parent; use --node stand-in"
        echo "$controllers $child" >>"$DIR/cgroups"
        if [[ $controllers == cpuset ]]; then
            cat "$parent/cpuset.cpus" >"$child/cpuset.cpus"
            cat "$parent/cpuset.mems" >"$child/cpuset.mems"
        fi
    done </proc/self/cgroup
}

# A cgroup is busy until the kernel has ended the last process of the node's PID namespace.
remove_cgroups() {
    [[ -f $DIR/cgroups ]] || return 0
    local cgroup deadline=$((SECONDS + 60))
    while read -r _ cgroup; do
        while [[ -d $cgroup ]] && ! find "$cgroup" -depth -type d -delete 2>/dev/null; do
            ((SECONDS < deadline)) || fail "the cgroup $cgroup still has processes"
            sleep 0.1
        done
    done <"$DIR/cgroups"
    rm "$DIR/cgroups"
}

# Points the control plane's settings at the node's namespaces.
# shellcheck disable=SC2034
use_node_namespaces() {
    local pid
    pid=$(pid_of node) || fail "the cluster in $DIR has stopped; run up again"
    NODE_NETWORK=/proc/$pid/ns/net
    IN_NETWORK=(nsenter "--net=$NODE_NETWORK")
    IN_NODE=(nsenter --target "$pid" --net --mount --uts "--pid=/proc/$pid/ns/pid_for_children")
    API_NETWORK_OPTIONS=(--bind-address=0.0.0.0 "--advertise-address=$NODE_ADDRESS")
}

create_node_namespaces() {
    mkdir -p "$DIR"/node/{cni,lib,log,sysctl}
    write_node_configuration
    create_cgroups
    start_process node env DIR="$DIR" BIN="$BIN" NODE_ADDRESS="$NODE_ADDRESS" \
        bash "$ROOT/scripts/lib/cluster-node-init.sh"
    wait_for node test -e "$DIR/node/isolated"
    use_node_namespaces
}

write_node_configuration() {
    cat >"$DIR/node/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
# No pod may be safer from the OOM killer than the host's own processes.
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$CNI_PLUGINS"
conf_dir = "$DIR/node/cni"
END
    cat >"$DIR/node/cni/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/16", "gateway": "$NODE_ADDRESS"}}]}
END
    cat >"$DIR/node/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: "$DIR/pki/ca.crt"}}
tlsCertFile: "$DIR/pki/server.crt"
tlsPrivateKeyFile: "$DIR/pki/server.key"
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
clusterDomain: cluster.local
clusterDNS: [$NODE_ADDRESS]
resolvConf: ""
cgroupDriver: cgroupfs
protectKernelDefaults: true
oomScoreAdj: 0
failSwapOn: false
maxPods: 500
# The images cannot be pulled again, and the disk is shared with the host.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
END
    cat >"$DIR/node/Corefile" <<END
. {
    bind $NODE_ADDRESS
    errors
    kubernetes cluster.local in-addr.arpa {
        kubeconfig "$DIR/kubeconfig" test
        ttl 1
    }
}
END
}

# The API server listens inside the node's network; this gives it the same port outside.
start_api_relay() {
    start_process api-relay python3 -B "$ROOT/tests/cluster/relay.py" \
        --listen "127.0.0.1:$API_PORT" --connect "127.0.0.1:$API_PORT" --connect-in "$NODE_NETWORK"
}

forward_into_node() {
    local port=$1
    if ! is_running "forward-$port"; then
        rm -f "$DIR/logs/forward-$port.log"
        start_process "forward-$port" python3 -B "$ROOT/tests/cluster/relay.py" \
            --listen "$NODE_ADDRESS:$port" --listen-in "$NODE_NETWORK" --connect "127.0.0.1:$port"
        wait_for "forward-$port" grep -q listening "$DIR/logs/forward-$port.log"
    fi
    echo "$NODE_ADDRESS:$port"
}

import_image() { "${IN_NODE[@]}" ctr --namespace k8s.io images import - >&2; }

build_image() {
    local archive=$DIR/node/image-$$.tar
    python3 -B "$ROOT/tests/cluster/image.py" --archive "$archive" "$@"
    [[ -f $archive ]] || return 0 # It only printed its help.
    import_image <"$archive"
    rm "$archive"
}

start_kubelet() {
    wait_for node "${IN_NODE[@]}" ctr version
    build_image localhost/pause:1 --bare --program catatonit --entrypoint "catatonit -P"
    build_image python:3.11
    touch "$DIR/node/images-imported"
}
