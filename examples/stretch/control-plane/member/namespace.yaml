apiVersion: v1
kind: Namespace
metadata:
  name: control-plane
  labels: {pod-security.kubernetes.io/enforce: restricted}
