apiVersion: v1
kind: ConfigMap
metadata: {name: member, namespace: control-plane}
data: {NAME: dc-a, ADDRESS: 198.18.0.1}
