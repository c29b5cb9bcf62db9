apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  replicas: {{ .Values.controller.replicas }}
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
kind: ConfigMap
metadata: {name: controller}
data: {{ (.Files.Glob "files/{controller.sh,job.yaml}").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: executor, namespace: pipelines}
data: {{ (.Files.Glob "files/executor.sh").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: controller, namespace: pipelines}
rules:
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: controller, namespace: pipelines}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects:
  - {kind: ServiceAccount, name: controller, namespace: {{ .Release.Namespace }}}
