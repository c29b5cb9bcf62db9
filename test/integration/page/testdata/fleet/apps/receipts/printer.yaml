apiVersion: v1
kind: ConfigMap
metadata: {name: printer}
data: {width: "80"}
