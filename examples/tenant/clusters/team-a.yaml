apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: team-a}
spec:
  runsPods: false
  manifests: [apps/web]
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: team-a}
spec:
  home: team-a
  hosts: {names: [shared]}
  nodes: {mode: PerNode, keepNames: true}
  scheduling: Host
  quota: {cpu: 8, memory: 16Gi}
  agent: {runIn: Host}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: team-a}
spec:
  home: team-a
  namespaces: [default, web]
  namespaceMapping: Prefixed
  placement: HostsOnly
