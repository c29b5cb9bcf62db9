apiVersion: v1
kind: Namespace
metadata: {name: store}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: prices, namespace: store}
data: {bread: "2.10"}
