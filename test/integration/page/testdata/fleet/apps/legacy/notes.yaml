apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
data: {text: Retiring}
