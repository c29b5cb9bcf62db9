apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: store}
spec: {image: lab.local/exclave:dev}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: hq}
spec: {manifests: [apps/jobs.yaml]}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: east}
spec: {wave: 1}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: west}
spec: {wave: 2}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: capacity}
spec:
  home: hq
  hosts: {names: [east]}
  agent: {runIn: External}
  quota: {limits.cpu: "4"}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: jobs}
spec: {home: hq, namespaces: [jobs], placement: HostsOnly, apiAccess: Host}
