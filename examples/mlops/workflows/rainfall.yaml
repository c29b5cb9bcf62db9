apiVersion: v1
kind: ConfigMap
metadata:
  name: rainfall
  namespace: pipelines
  labels: {kind: workflow}
data: {steps: "2", seconds: "6"}
