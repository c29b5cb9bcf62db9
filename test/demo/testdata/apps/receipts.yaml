apiVersion: v1
kind: ConfigMap
metadata: {name: receipts}
data:
  footer: Thank you
