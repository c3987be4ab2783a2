# shellcheck shell=bash
# The first process of the real node, started by cluster-kubelet.sh with DIR, BIN and
# NODE_ADDRESS set. When it ends, so do all of the node's processes, mounts and addresses.
set -euo pipefail

enter_namespaces() {
    local cgroup
    while read -r _ cgroup; do echo $$ >"$cgroup/cgroup.procs"; done <"$DIR/cgroups"
    exec unshare --net --mount --propagation private --pid --uts --ipc --cgroup \
        --kill-child --mount-proc bash "${BASH_SOURCE[0]}"
}

# In a cgroup namespace, a new mount shows only the node's subtree.
hide_host_cgroups() {
    local controllers controller
    umount --recursive /sys
    mount -t sysfs -o ro sysfs /sys
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while read -r controllers _; do
        mkdir "/sys/fs/cgroup/${controllers#name=}"
        mount -t cgroup -o "${controllers/name=/none,name=}" cgroup \
            "/sys/fs/cgroup/${controllers#name=}"
        [[ $controllers == *,* ]] || continue
        for controller in ${controllers//,/ }; do
            ln -s "$controllers" "/sys/fs/cgroup/$controller"
        done
    done <"$DIR/cgroups"
}

# Only /proc/sys/net belongs to the namespace. The kubelet insists on six other settings,
# so it is shown plain files that hold the values it wants.
protect_host_sysctls() {
    local setting file
    mount --bind /proc/sys /proc/sys
    mount --bind /proc/sys/net /proc/sys/net
    mount -o remount,bind,ro /proc/sys
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 \
        kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 \
        kernel/keys/root_maxbytes=25000000; do
        file=$DIR/node/sysctl/$(basename "${setting%=*}")
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%=*}"
    done
}

hide_host_state() {
    printf '%s\n' "nameserver $NODE_ADDRESS" "options ndots:5" \
        "search default.svc.cluster.local svc.cluster.local cluster.local" >"$DIR/node/resolv.conf"
    mount --bind "$DIR/node/resolv.conf" /etc/resolv.conf
    mount --bind "$DIR/node/lib" /var/lib
    mount --bind "$DIR/node/log" /var/log
    mount --bind /dev/null /dev/kmsg
    # The kubelet needs shared mounts. They were made private first, so the host is no peer.
    mount --make-rshared /
}

# Nothing links this network to the host's.
create_network() {
    hostname test-node
    ip link set lo up
    ip link add pods address 02:00:0a:f4:00:01 type bridge
    ip address add "$NODE_ADDRESS/16" dev pods
    ip link set pods up
    ip route add 10.96.0.0/16 dev pods
    echo 1 >/proc/sys/net/ipv4/ip_forward
    echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
}

start() {
    local name=$1
    shift
    "$@" >>"$DIR/logs/$name.log" 2>&1 &
    daemons[$!]=$name
}

(($$ == 1)) || enter_namespaces
mount --no-mtab -t tmpfs tmpfs /run
hide_host_cgroups
protect_host_sysctls
hide_host_state
create_network
touch "$DIR/node/isolated"

declare -A daemons
start containerd containerd --config "$DIR/node/containerd.toml"
until [[ -e $DIR/node/images-imported ]]; do sleep 0.1; done
start kubelet "$BIN/kubelet" --config "$DIR/node/kubelet.yaml" --kubeconfig "$DIR/kubeconfig" \
    --node-ip "$NODE_ADDRESS"
start kube-proxy "$BIN/kube-proxy" --kubeconfig "$DIR/kubeconfig" --cluster-cidr 10.244.0.0/16 \
    --oom-score-adj 0 --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
    --conntrack-tcp-timeout-close-wait 0
start coredns "$BIN/coredns" -conf "$DIR/node/Corefile"

ended=
wait -n -p ended "${!daemons[@]}" || true
tail -n 3 "$DIR/logs/${daemons[$ended]}.log"
echo "${daemons[$ended]} stopped"
exit 1
