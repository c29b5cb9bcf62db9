# A DAG that tries two learning rates side by side. One task fails at first, and is tried again.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: rainfall, namespace: pipelines}
spec:
  entrypoint: main
  volumes:
    - {name: training, configMap: {name: training}}
  templates:
    - name: main
      dag:
        tasks:
          - {name: slow, template: fit, arguments: {parameters: [{name: rate, value: "0.005"}, {name: failures, value: "0"}]}}
          - {name: fast, template: fit, arguments: {parameters: [{name: rate, value: "0.01"}, {name: failures, value: "1"}]}}
          - name: report
            template: report
            depends: slow && fast
            arguments: {parameters: [{name: slopes, value: "{{tasks.slow.outputs.result}} and {{tasks.fast.outputs.result}}"}]}
    - name: fit
      inputs: {parameters: [{name: rate}, {name: failures}]}
      retryStrategy: {limit: "2"}
      script:
        image: lab.local/busybox:1
        command: [sh]
        source: |
          [ {{retries}} -ge {{inputs.parameters.failures}} ] || exit 1
          printf '1 3\n2 6\n3 9\n' | sh /training/fit.sh {{inputs.parameters.rate}}
        volumeMounts: [{name: training, mountPath: /training}]
    - name: report
      metadata: {labels: {step: report}}
      inputs: {parameters: [{name: slopes}]}
      container:
        image: lab.local/busybox:1
        command: [echo, "the slopes are {{inputs.parameters.slopes}}"]
