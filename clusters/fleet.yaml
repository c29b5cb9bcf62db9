# The fleet that `make demo` runs: hq borrows the capacity of every cluster labelled role: host.
apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: demo}
spec:
  image: lab.local/exclave:dev
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: hq}
spec:
  manifests: [clusters/apps/shop]
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: capacity}
spec:
  home: hq
  hosts:
    matchLabels: {role: host}
  # The demo's clusters run no containers, so it starts the agent itself.
  agent: {runIn: External}
---
# The shop's pods run in the hosts, and have there the rights that they have at home.
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: shop}
spec:
  home: hq
  namespaces: [shop]
  placement: HostsOnly
  apiAccess: Host
