apiVersion: apps/v1
kind: Deployment
metadata: {name: tills}
spec:
  replicas: 4
  selector: {matchLabels: {app: tills}}
  template:
    metadata: {labels: {app: tills}}
    spec:
      containers:
        - name: tills
          image: registry.example.com/tills:1.4.0
          resources: {requests: {cpu: 500m, memory: 1Gi}}
