apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: shop}
spec: {clusters: {}, path: apps/shop, namespace: shop}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: checkout}
spec: {clusters: {names: [hq, east]}, path: apps/checkout, namespace: checkout}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: receipts}
spec: {clusters: {names: [hq]}, path: apps/receipts, namespace: receipts, dependsOn: [checkout]}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: settings}
spec: {clusters: {}, path: apps/settings, namespace: settings, drift: {mode: Report}}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: legacy}
spec: {clusters: {names: [hq]}, path: apps/legacy, namespace: legacy, health: {wait: false}}
