# It runs once for each content of the App, and the rest waits until it has succeeded.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PreSync}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: "lab.local/busybox:1", command: [echo, migrated]}
