apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata:
  name: east
  labels: {role: host, topology.kubernetes.io/region: east}
spec: {wave: 1}
