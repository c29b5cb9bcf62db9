apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: everything, annotations: {example.com/owner: "Platform team"}}
spec:
  image: registry.example.com:5000/exclave@sha256:0123abcd
  imagePullSecrets: [plain, {name: named}]
  notifications: {cluster: hub, namespace: flux-system}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata:
  name: hub
  labels: {country: no, since: 2024-01-01}
spec:
  context: arn:aws:eks:eu-west-1:123456789012:cluster/hub
  kubeconfigSecret: {namespace: capi, name: hub-kubeconfig, key: value}
  endpoints: ["https://[2001:db8::1]:6443", https://rancher.example.com/k8s/clusters/c-1]
  address: 2001:db8::1
  manifests: [./apps/]
  patches:
    - path: patches/web.yaml
    - patch: |
        - {op: add, path: /spec/replicas, value: 3}
      target: {group: apps, version: v1, kind: Deployment, namespace: web, name: web.*, labelSelector: app=web, annotationSelector: a=b}
  variables: {REGION: eu}
  kubernetesVersion: 1.30
  apiVersions: [cert-manager.io/v1, monitoring.coreos.com/v1/ServiceMonitor]
  podCIDRs: [10.0.0.0/16, "fd00::/64"]
  clusterDomain: hub.example
  admission: Policy
  hosting: {podSecurity: restricted, clusterRoles: ["system:auth-delegator"], storageClass: fast, storageClasses: [slow], priorityClasses: [urgent], namespaces: [shared]}
  wave: 2
  suspend: true
  drift: {mode: Report, ignore: [{target: {kind: Deployment}, paths: [/spec/replicas]}]}
  prune: Never
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: a, labels: {zone: a}}
spec: {podCIDRs: [10.1.0.0/16], state: Cordoned}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: b, labels: {zone: b}}
spec: {delivery: Pull}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: pools}
spec:
  home: hub
  hosts: {names: [a]}
  nodes:
    mode: Pool
    pools: [{name: gpu, selector: {matchLabels: {gpu: "true"}}, elastic: {nodeCapacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}, maxNodes: 4}}]
    selector: {matchExpressions: [{key: spot, operator: DoesNotExist}]}
    labels: {tier: burst}
    taints: [{key: gpu, value: "true", effect: NoSchedule}]
  quota: {cpu: 1.5, memory: 16Gi, nvidia.com/gpu: 8}
  network: Routed
  agent: {runIn: Cluster, cluster: a, replicas: 1, certificate: {signerName: kubernetes.io/kubelet-serving}}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: nodes}
spec:
  home: hub
  hosts: {matchLabels: {zone: b}}
  nodes: {mode: PerNode, keepNames: true}
  agent: {runIn: Host, certificate: {secretName: kubelet-tls}}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: web}
spec:
  home: hub
  namespaces: [web, team-*]
  podSelector: {matchLabels: {burst: "true"}}
  hosts: {}
  placement: PreferHome
  preferHosts: [{}]
  waitForRoom: 90s
  keepTogether: [job-name]
  namespaceMapping: Prefixed
  apiAccess: Host
  rbac: {from: Live}
  onDisconnect: Reschedule
  rescheduleAfter: 1h30m
  services: [{namespace: db, name: postgres}]
  hostServices: [{namespace: monitoring, name: "*"}]
  reflect: [{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, resource: podgroups}]
  hostSchedulerName: volcano
  hostClaims: [imagenet]
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: elastic}
spec:
  home: a
  hosts: {names: [b]}
  nodes: {elastic: {nodeCapacity: {cpu: 8, memory: 32Gi}, maxNodes: 2}}
  agent: {runIn: Host}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: steps}
spec: {home: a, namespaces: [batch]}
---
apiVersion: exclave.dev/v1alpha1
kind: OffloadPolicy
metadata: {name: gangs}
spec: {home: a, namespaces: [batch], podSelector: {matchLabels: {gang: "true"}}}
---
apiVersion: exclave.dev/v1alpha1
kind: Guardrail
metadata: {name: web}
spec:
  namespaces: [team-a]
  homeMustMatch: {names: [hub]}
  hostsMustMatch: {matchExpressions: [{key: zone, operator: In, values: [a, b]}]}
  apiAccess: [Host]
  surviveLossOf: zone
  requireServiceAccountFor: {matchLabels: {team: shop}}
  sopsKeys: [{recipient: pgp, apps: {names: [shop]}, clusters: {names: [hub]}}]
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: shop, labels: {team: shop}}
spec:
  clusters: {names: [hub, a]}
  path: ./shop/
  ref: v1.2.0
  namespace: shop
  components: [components/tls]
  patches: [{path: patches/shop.yaml}]
  images: [{name: shop, newName: example.com/shop, newTag: 1.10, digest: "sha256:0123"}]
  variables: {REPLICAS: 3, DEBUG: true, NAME: shop}
  variablesFiles: [shop.env]
  overrides: [{clusters: {names: [a]}, ref: 1234567, suspend: false}]
  dependsOn: [manifests]
  health:
    timeout: 10m
    checks:
      - {apiVersion: example.com/v1, kind: Database, current: status.ready, failed: status.failed, inProgress: status.busy}
  serviceAccount: {namespace: shop, name: deployer}
  rollout: {soak: 1h, onFailure: Rollback}
  suspend: true
  prune: Always
  drift: {mode: Repair, ignore: [{paths: [/spec/paused]}]}
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: shop-cache}
spec:
  clusters: {names: [hub, a]}
  chart: {repository: "oci://example.com/charts", name: cache, version: 1.10}
  releaseName: cache
  valuesFiles: [values/cache.yaml]
  values: {replicas: 2, resources: null, args: [--fast]}
  overrides: [{clusters: {names: [a]}, chart: {version: 2.x}, valuesFiles: [values/a.yaml], values: {replicas: 1}}]
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: shop-git}
spec:
  clusters: {}
  from: {git: "git@example.com:shop/deploy.git", ref: release/1.0}
  path: deploy
---
apiVersion: exclave.dev/v1alpha1
kind: App
metadata: {name: shop-oci}
spec:
  clusters: {}
  from: {oci: "oci://example.com/shop/deploy", tag: 1.10}
