# Steps that share a volume, and pass on an output.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: houses, namespace: pipelines}
spec:
  entrypoint: main
  volumeClaimTemplates:
    - metadata: {name: work}
      spec: {storageClassName: exclave, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  volumes:
    - {name: training, configMap: {name: training}}
  templates:
    - name: main
      steps:
        - [{name: prepare, template: prepare}]
        - [{name: fit, template: fit}]
        - - name: report
            template: report
            arguments: {parameters: [{name: slope, value: "{{steps.fit.outputs.parameters.slope}}"}]}
    - name: prepare
      container:
        image: lab.local/busybox:1
        command: [sh, -c, 'printf "1 3\n2 6\n3 9\n" >/work/points']
        volumeMounts: [{name: work, mountPath: /work}]
    - name: fit
      container:
        image: lab.local/busybox:1
        command: [sh, -c, "sh /training/fit.sh 0.01 </work/points >/tmp/slope"]
        volumeMounts: [{name: work, mountPath: /work}, {name: training, mountPath: /training}]
      outputs: {parameters: [{name: slope, valueFrom: {path: /tmp/slope}}]}
    - name: report
      metadata: {labels: {step: report}}
      inputs: {parameters: [{name: slope}]}
      container:
        image: lab.local/busybox:1
        command: [echo, "the slope is {{inputs.parameters.slope}}"]
