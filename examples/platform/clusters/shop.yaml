apiVersion: exclave.dev/v1alpha1
kind: App
metadata:
  name: operator
  labels: {owner: platform}
spec:
  clusters: {}
  path: apps/operator
  namespace: queues
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata:
  name: shop
  labels: {owner: platform}
spec:
  clusters: {}
  path: apps/shop
  namespace: shop
  dependsOn: [operator]
  health:
    checks:
      - apiVersion: example.com/v1
        kind: Queue
        current: status.slots == spec.slots
  rollout: {soak: 1m, onFailure: Rollback}
  variables: {REPLICAS: 1}
  overrides:
    - clusters: {matchLabels: {env: production}}
      variables: {REPLICAS: 3}
