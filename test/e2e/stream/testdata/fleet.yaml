# The mlops, edge and podless examples in four clusters, with an External agent too.
# control is also edge's hq, and podless's third cluster.
apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: stream}
spec: {image: "lab.local/exclave:dev"}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: control}
spec:
  address: 198.18.0.1
  manifests: [mlops/apps/pipelines/rbac.yaml, edge/apps/checkout/rbac.yaml]
  # Nothing listens at the first. The test forwards the second, until it stops.
  endpoints: ["https://198.18.0.254:7001", "https://198.18.0.254:7002", "https://198.18.0.1:6443"]
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: gpu-east}
spec: {}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: store}
spec: {}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: front}
spec: {runsPods: false}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: training}
spec:
  home: control
  hosts: {names: [gpu-east]}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: pipelines}
spec: {home: control, namespaces: [pipelines], hosts: {names: [gpu-east]}, placement: HostsOnly, apiAccess: Home}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: sealed}
spec: {home: control, namespaces: [sealed], hosts: {names: [gpu-east]}, placement: HostsOnly, apiAccess: None, namespaceMapping: Prefixed}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: stores}
spec:
  home: control
  hosts: {names: [store]}
  agent: {runIn: Host, replicas: 1}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: checkout}
spec: {home: control, namespaces: [checkout], hosts: {names: [store]}, placement: HostsOnly, apiAccess: Host, onDisconnect: Keep}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: reports}
spec: {home: control, namespaces: [reports], hosts: {names: [store]}, placement: HostsOnly, apiAccess: Home, onDisconnect: Keep}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: front}
spec:
  home: front
  hosts: {names: [gpu-east]}
  agent: {runIn: Cluster, cluster: control, replicas: 1}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: batch}
spec: {home: front, namespaces: [batch], placement: HostsOnly}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: laptop}
spec:
  home: gpu-east
  hosts: {names: [control]}
  agent: {runIn: External, replicas: 1}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: outside}
spec: {home: gpu-east, namespaces: [outside], placement: HostsOnly}
