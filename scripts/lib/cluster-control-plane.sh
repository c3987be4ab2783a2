# shellcheck shell=bash
# etcd, the API server, the controller manager and the scheduler, for scripts/test-cluster.

# Only those that training jobs and Wherry's own Deployment can meet.
CONTROLLERS=(
    clusterrole-aggregation deployment disruption garbagecollector job namespace
    nodelifecycle persistentvolume-binder podgc pv-protection pvc-protection replicaset
    resourcequota root-ca-cert-publisher serviceaccount serviceaccount-token
    taint-eviction-controller
)
# A command prefix that enters the cluster's network, when it has one of its own.
IN_NETWORK=()
API_NETWORK_OPTIONS=(--bind-address=127.0.0.1 --advertise-address=127.0.0.1
    --endpoint-reconciler-type=none)

# Much cheaper to poll with than kubectl.
api_get() {
    curl --silent --fail --max-time 5 --noproxy '*' --cacert "$DIR/pki/ca.crt" \
        --cert "$DIR/pki/admin.crt" --key "$DIR/pki/admin.key" "https://127.0.0.1:$API_PORT$1"
}

start_etcd() {
    local client=https://127.0.0.1:$ETCD_PORT peer=https://127.0.0.1:$ETCD_PEER_PORT
    start_process etcd "${IN_NETWORK[@]}" "$BIN/etcd" --data-dir=etcd --unsafe-no-fsync \
        --logger=zap --log-level=warn \
        --listen-client-urls="$client" --advertise-client-urls="$client" \
        --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" \
        --initial-cluster="default=$peer" --enable-grpc-gateway=false \
        --client-cert-auth --trusted-ca-file=pki/ca.crt \
        --cert-file=pki/server.crt --key-file=pki/server.key \
        --peer-client-cert-auth --peer-trusted-ca-file=pki/ca.crt \
        --peer-cert-file=pki/server.crt --peer-key-file=pki/server.key
    wait_for etcd "${IN_NETWORK[@]}" curl --silent --fail --max-time 5 --noproxy '*' \
        --cacert "$DIR/pki/ca.crt" --cert "$DIR/pki/admin.crt" --key "$DIR/pki/admin.key" \
        "$client/version"
}

start_apiserver() {
    start_process apiserver "${IN_NETWORK[@]}" "$BIN/kube-apiserver" \
        "${API_NETWORK_OPTIONS[@]}" --secure-port="$API_PORT" --permit-address-sharing \
        --etcd-servers="https://127.0.0.1:$ETCD_PORT" --etcd-cafile=pki/ca.crt \
        --etcd-certfile=pki/admin.crt --etcd-keyfile=pki/admin.key \
        --tls-cert-file=pki/server.crt --tls-private-key-file=pki/server.key \
        --client-ca-file=pki/ca.crt --authorization-mode=Node,RBAC \
        --enable-admission-plugins=OwnerReferencesPermissionEnforcement \
        --service-account-issuer=https://kubernetes.default.svc.cluster.local \
        --service-account-key-file=pki/service-accounts.key \
        --service-account-signing-key-file=pki/service-accounts.key \
        --service-cluster-ip-range=10.96.0.0/16 --profiling=false \
        --kubelet-preferred-address-types=InternalIP --kubelet-certificate-authority=pki/ca.crt \
        --kubelet-client-certificate=pki/admin.crt --kubelet-client-key=pki/admin.key
    if [[ $NODE == kubelet ]]; then start_api_relay; fi
    wait_for apiserver api_get /readyz
}

# The relay goes too, so that clients are refused as they would be without it.
stop_apiserver() {
    stop_process apiserver
    stop_process api-relay
}

start_control_plane() {
    local client=(--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
        --kube-api-qps=500 --kube-api-burst=1000)
    # The API refuses the stand-in's loopback addresses as endpoints.
    [[ $NODE == stand-in ]] || CONTROLLERS+=(endpointslice)
    start_etcd
    start_apiserver
    start_process controller-manager "${IN_NETWORK[@]}" "$BIN/kube-controller-manager" \
        "${client[@]}" --controllers="$(IFS=,; echo "${CONTROLLERS[*]}")" \
        --root-ca-file=pki/ca.crt --service-account-private-key-file=pki/service-accounts.key \
        --flex-volume-plugin-dir="$DIR/volume-plugins" --pvclaimbinder-sync-period=1s
    start_process scheduler "${IN_NETWORK[@]}" "$BIN/kube-scheduler" "${client[@]}"
    # Pods are refused without the first, and cannot start without the second.
    wait_for controller-manager api_get /api/v1/namespaces/default/serviceaccounts/default
    wait_for controller-manager api_get /api/v1/namespaces/default/configmaps/kube-root-ca.crt
}
