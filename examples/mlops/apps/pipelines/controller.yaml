# Its pods lack the label that the OffloadPolicy selects, so they stay at home.
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  replicas: 2
  selector:
    matchLabels: {app: controller}
  template:
    metadata:
      labels: {app: controller}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 1
      containers:
        - name: controller
          image: lab.local/kubectl:1
          command: [sh, /controller/controller.sh]
          volumeMounts: [{name: controller, mountPath: /controller}]
      volumes:
        - {name: controller, configMap: {name: controller}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: controller}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects:
  - {kind: ServiceAccount, name: controller, namespace: pipelines}
