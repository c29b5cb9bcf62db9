# A client in each datacentre. Its proxy calls the API as any pod does: with its own token, over one lasting connection.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: client, namespace: shop}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: client}}
  template:
    metadata:
      labels: {app: client}
    spec:
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 3, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: client}}}
      containers:
        # The shell reaps what `timeout` leaves behind.
        - {name: client, image: "lab.local/kubectl:1", command: [sh, -c, kubectl proxy & wait], resources: {requests: {cpu: 200m}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: client, namespace: shop}
rules: [{apiGroups: [""], resources: [services], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: client, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: client}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
