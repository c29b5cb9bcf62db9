apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: settings}
spec:
  clusters: {}
  path: apps/settings.yaml
  namespace: store
  drift: {mode: Report}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: tills}
spec:
  clusters: {names: [hq]}
  path: apps/tills.yaml
  namespace: shop
  dependsOn: [settings]
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: catalog}
spec:
  clusters: {matchLabels: {role: host}}
  path: apps/catalog.yaml
  namespace: store
  dependsOn: [settings]
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: checkout}
spec:
  clusters: {matchLabels: {role: host}}
  path: apps/checkout.yaml
  namespace: store
  dependsOn: [settings]
  health: {timeout: 3s}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: receipts}
spec:
  clusters: {matchLabels: {role: host}}
  path: apps/receipts.yaml
  namespace: store
  dependsOn: [checkout]
