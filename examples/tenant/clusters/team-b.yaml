apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: team-b}
spec:
  runsPods: false
  manifests: [apps/web]
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: team-b}
spec:
  home: team-b
  hosts: {names: [shared]}
  nodes: {mode: PerNode, keepNames: true}
  scheduling: Host
  quota: {cpu: 8, memory: 16Gi}
  agent: {runIn: Host}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: team-b}
spec:
  home: team-b
  namespaces: [default, web]
  namespaceMapping: Prefixed
  placement: HostsOnly
