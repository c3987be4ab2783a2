# shellcheck shell=bash
# The certificates, keys and kubeconfig of scripts/test-cluster.

# create_certificate NAME SUBJECT [OPENSSL OPTION...]
create_certificate() {
    local name=$1 subject=$2
    shift 2
    openssl req -config /dev/null -x509 -days 30 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -nodes -subj "$subject" -keyout "$DIR/pki/$name.key" -out "$DIR/pki/$name.crt" "$@" \
        2>>"$DIR/logs/openssl.log" || fail "openssl 3 could not make the $name certificate"
}

create_credentials() {
    local signed=(-CA "$DIR/pki/ca.crt" -CAkey "$DIR/pki/ca.key"
        -addext "keyUsage=critical,digitalSignature"
        -addext "extendedKeyUsage=serverAuth,clientAuth")
    local names=IP:127.0.0.1,IP:10.96.0.1,IP:10.244.0.1,DNS:localhost,DNS:kubernetes
    names+=,DNS:kubernetes.default,DNS:kubernetes.default.svc
    names+=,DNS:kubernetes.default.svc.cluster.local

    create_certificate ca /CN=wherry-test-cluster \
        -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
    create_certificate server /CN=server "${signed[@]}" -addext "subjectAltName=$names"
    create_certificate admin /O=system:masters/CN=admin "${signed[@]}"
    openssl ecparam -name prime256v1 -genkey -noout -out "$DIR/pki/service-accounts.key"

    cat >"$DIR/kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: test
contexts:
- name: test
  context: {cluster: test, user: admin, namespace: default}
clusters:
- name: test
  cluster:
    server: https://127.0.0.1:$API_PORT
    certificate-authority-data: $(base64 -w 0 "$DIR/pki/ca.crt")
users:
- name: admin
  user:
    client-certificate-data: $(base64 -w 0 "$DIR/pki/admin.crt")
    client-key-data: $(base64 -w 0 "$DIR/pki/admin.key")
END
    chmod 600 "$DIR/kubeconfig"
}
