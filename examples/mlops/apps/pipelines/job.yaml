# The controller fills in each @word from a workflow.
apiVersion: batch/v1
kind: Job
metadata:
  name: "@name"
  ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: "@name", uid: "@uid"}
spec:
  completionMode: Indexed
  completions: @steps
  parallelism: @steps
  template:
    metadata:
      labels: {app: step, workflows.argoproj.io/workflow: "@name"}
    spec:
      serviceAccountName: executor
      restartPolicy: Never
      # This prefers the idler region. The policy's keepTogether outranks it.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/region
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: step}
      containers:
        - name: train
          image: lab.local/kubectl:1
          command: [sh, /training/train.sh, "@name", "@seconds"]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          volumeMounts: [{name: training, mountPath: /training}]
      volumes:
        - {name: training, configMap: {name: training}}
