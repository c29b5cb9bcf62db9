# A daemon step serves a model, and the next step calls it by its pod's address.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: evaluate, namespace: pipelines}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - [{name: serve, template: serve}]
        - [{name: ask, template: ask, arguments: {parameters: [{name: ip, value: "{{steps.serve.ip}}"}]}}]
    - name: serve
      daemon: true
      container:
        image: lab.local/busybox:1
        command: [sh, -c, "echo the model answers >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    - name: ask
      metadata: {labels: {step: ask}}
      inputs: {parameters: [{name: ip}]}
      container:
        image: lab.local/busybox:1
        command: [wget, -qO-, "http://{{inputs.parameters.ip}}:8080"]
