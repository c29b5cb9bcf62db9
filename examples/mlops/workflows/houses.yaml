apiVersion: v1
kind: ConfigMap
metadata:
  name: houses
  namespace: pipelines
  labels: {kind: workflow}
data: {steps: "2", seconds: "6"}
