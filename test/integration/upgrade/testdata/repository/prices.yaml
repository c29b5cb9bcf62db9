apiVersion: v1
kind: ConfigMap
metadata: {name: prices, namespace: default}
data: {bread: "2.10"}
