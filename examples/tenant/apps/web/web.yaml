apiVersion: v1
kind: Namespace
metadata: {name: web}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: web
          image: lab.local/busybox:1
          command: [httpd, -f, -p, "8080", -h, /site]
          readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 2}
          volumeMounts: [{name: site, mountPath: /site}]
      volumes:
        - name: site
          secret: {secretName: site}   # Each team makes its own.
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
