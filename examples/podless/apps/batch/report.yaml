apiVersion: v1
kind: Namespace
metadata: {name: batch}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: orders, namespace: batch}
data:
  orders.csv: |
    apples,3
    pears,2
    apples,4
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: batch}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: report
              image: lab.local/busybox:1
              command:
                - sh
                - -ec
                - awk -F, '{ sold[$1] += $2 } END { for (item in sold) print item, sold[item] }' /in/orders.csv | sort
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: orders, mountPath: /in}]
          volumes:
            - name: orders
              configMap: {name: orders}
