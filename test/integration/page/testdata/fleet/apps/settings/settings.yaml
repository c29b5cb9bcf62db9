apiVersion: v1
kind: ConfigMap
metadata: {name: banner}
data: {text: Welcome}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: hunter-in-git}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "<img src=x onerror=alert(1)>"}
