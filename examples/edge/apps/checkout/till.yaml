# The Secret card-key is not in Git, because every store can read Git.
apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: checkout}
spec:
  replicas: 2
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      serviceAccountName: till
      terminationGracePeriodSeconds: 1
      # One in each store that the policy allows.
      topologySpreadConstraints:
        - topologyKey: exclave.dev/host
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: till}
      containers:
        - name: till
          image: lab.local/kubectl:1
          command: [httpd, -f, -p, "8080", -h, /www]
          volumeMounts:
            - {name: program, mountPath: /www/cgi-bin}
            - {name: card-key, mountPath: /card}
      volumes:
        - {name: program, configMap: {name: till, defaultMode: 0555}}
        - {name: card-key, secret: {secretName: card-key}}
---
apiVersion: v1
kind: Service
metadata: {name: till, namespace: checkout}
spec:
  selector: {app: till}
  ports: [{port: 80, targetPort: 8080}]
  # A store's sales go to its own till, and never across the link.
  internalTrafficPolicy: Local
---
apiVersion: v1
kind: ConfigMap
metadata: {name: till, namespace: checkout}
data:
  # GET /cgi-bin/sell?N signs sale N, and keeps its receipt in the store's own API server.
  sell: |
    #!/bin/sh
    printf 'Content-Type: text/plain\r\n\r\n'
    signature=$(echo "$QUERY_STRING" | cat /card/key - | sha256sum | cut -c1-16)
    kubectl create configmap "receipt-$QUERY_STRING" --from-literal="signature=$signature" 2>&1
