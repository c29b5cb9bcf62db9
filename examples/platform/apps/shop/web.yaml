apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${REPLICAS}
  progressDeadlineSeconds: 60
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: lab.local/busybox:1
          command: [sh, -c, "printenv PAGE >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
          env:
            - {name: PAGE, value: "Hello from ${DOMAIN}"}
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {port: 8080}}
