apiVersion: example.com/v1
kind: Queue
metadata: {name: orders}
spec: {slots: 4}
