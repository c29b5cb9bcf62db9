apiVersion: v1
kind: ConfigMap
metadata: {name: posts}
data: {latest: We are open}
