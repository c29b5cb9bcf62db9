apiVersion: exclave.dev/v1alpha1
kind: App
metadata:
  name: accounts
  labels: {owner: platform}
spec:
  clusters: {}
  path: apps/accounts
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: blog}
spec:
  clusters: {matchLabels: {env: production}}
  path: tenants/blog
  namespace: blog
  dependsOn: [accounts]
  serviceAccount: {namespace: blog, name: deployer}
---
# Every App needs an account, unless it is labeled as the platform's own.
apiVersion: exclave.dev/v1alpha1
kind: Guardrail
metadata: {name: tenants}
spec:
  requireServiceAccountFor:
    matchExpressions: [{key: owner, operator: NotIn, values: [platform]}]
