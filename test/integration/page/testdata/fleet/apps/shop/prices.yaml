apiVersion: v1
kind: ConfigMap
metadata: {name: prices}
data: {coffee: "3.20"}
