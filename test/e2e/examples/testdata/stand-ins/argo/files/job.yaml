# The controller fills in each @word from a Workflow.
apiVersion: batch/v1
kind: Job
metadata: {name: "@name", namespace: pipelines}
spec:
  completionMode: Indexed
  completions: @steps
  parallelism: @steps
  backoffLimit: 0
  template:
    metadata:
      labels: {workflows.argoproj.io/workflow: "@name"}
    spec:
      serviceAccountName: executor
      restartPolicy: Never
      nodeSelector: {@region}
      containers:
        - name: main
          image: lab.local/kubectl:1
          command: [sh, /executor/executor.sh, "@name", "@seconds"]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts: [{name: executor, mountPath: /executor}]
      volumes:
        - {name: executor, configMap: {name: executor}}
