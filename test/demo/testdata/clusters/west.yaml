apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata:
  name: west
  labels: {role: host, topology.kubernetes.io/region: west}
spec: {wave: 2}
