apiVersion: v1
kind: ConfigMap
metadata: {name: member, namespace: control-plane}
data: {NAME: dc-b, ADDRESS: 198.18.0.2}
