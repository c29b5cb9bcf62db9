apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: platform}
spec: {}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata:
  name: staging
  labels: {env: staging}
spec:
  variables: {DOMAIN: staging.example.com}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata:
  name: production
  labels: {env: production}
spec:
  wave: 1
  variables: {DOMAIN: example.com}
