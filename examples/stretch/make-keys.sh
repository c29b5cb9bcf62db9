#!/usr/bin/env bash
# Makes the keys of the stretched control plane, in a new folder that must stay out of Git.
#
#   make-keys.sh DIR ADDRESS...   each ADDRESS is an IP or a name at which an API server is reached
#
#   DIR/member/       the Secret `keys`, the same in each datacentre; its certificates last a year
#   DIR/kubeconfig    an administrator's context `app`, at the first ADDRESS
#   DIR/*.key         the authorities' keys, which no cluster needs
set -euo pipefail
umask 077

(($# >= 2)) || { sed -n '2,/^set /s/^# \?//p' "$0" >&2 && exit 2; }
mkdir "$1" && cd "$1" && mkdir member
shift

names=IP:127.0.0.1
for address; do
  if [[ $address =~ ^[0-9.]+$ ]]; then names+=,IP:$address; else names+=,DNS:$address; fi
done

key() { openssl ecparam -genkey -name prime256v1 -noout -out "$1"; }

# authority NAME
authority() { key "$1.key" && openssl req -x509 -key "$1.key" -subj "/CN=app-$1" -days 3650 -out "member/$1.crt"; }

# certificate FILE AUTHORITY SUBJECT [NAMES]: only one with NAMES can serve.
certificate() {
  local use=(-addext extendedKeyUsage=clientAuth)
  (($# < 4)) || use=(-addext "extendedKeyUsage=clientAuth,serverAuth" -addext "subjectAltName=$4")
  key "$1.key"
  openssl req -x509 -key "$1.key" -CA "member/$2.crt" -CAkey "$2.key" -subj "$3" -days 365 -out "$1.crt" \
    -addext basicConstraints=CA:FALSE "${use[@]}"
}

authority ca
authority etcd-ca
key member/accounts.key
certificate member/etcd etcd-ca /CN=etcd "$names"
certificate member/apiserver ca /CN=kube-apiserver \
  "$names,IP:10.100.0.1,DNS:kubernetes,DNS:kubernetes.default,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
certificate member/controller-manager ca /CN=system:kube-controller-manager
certificate member/scheduler ca /CN=system:kube-scheduler
certificate admin ca /O=system:masters/CN=admin

embed() { openssl base64 -A -in "$1"; }
cat >kubeconfig <<END
apiVersion: v1
kind: Config
contexts: [{name: app, context: {cluster: app, user: app}}]
clusters: [{name: app, cluster: {server: "https://$1:30064", certificate-authority-data: $(embed member/ca.crt)}}]
users: [{name: app, user: {client-certificate-data: $(embed admin.crt), client-key-data: $(embed admin.key)}}]
END
rm admin.crt admin.key
