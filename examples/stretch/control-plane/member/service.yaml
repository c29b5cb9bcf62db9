apiVersion: v1
kind: Service
metadata: {name: app, namespace: control-plane}
spec:
  type: NodePort
  selector: {app: control-plane}
  # No member is ready until two have found each other.
  publishNotReadyAddresses: true
  # Kubernetes hands out node ports below 30086 last, so these are still free.
  ports:
    - {name: api, port: 30064, nodePort: 30064}
    - {name: etcd-peer, port: 2380, nodePort: 30080}
