apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 1
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      # No node has this label, so the rollout stops in the first wave that tries it.
      nodeSelector: {disk: fast}
      containers:
        - name: checkout
          image: registry.example.com/checkout:1.4.0
          resources: {requests: {cpu: 500m, memory: 1Gi}}
