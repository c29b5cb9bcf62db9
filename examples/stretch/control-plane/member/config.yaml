apiVersion: v1
kind: ConfigMap
metadata: {name: app, namespace: control-plane}
data:
  members: dc-a=https://198.18.0.1:30080,dc-b=https://198.18.0.2:30080,dc-c=https://198.18.0.3:30080
  controller-manager.kubeconfig: |
    current-context: app
    contexts: [{name: app, context: {cluster: app, user: app}}]
    clusters: [{name: app, cluster: {server: "https://127.0.0.1:30064", certificate-authority: /keys/ca.crt}}]
    users: [{name: app, user: {client-certificate: /keys/controller-manager.crt, client-key: /keys/controller-manager.key}}]
  scheduler.kubeconfig: |
    current-context: app
    contexts: [{name: app, context: {cluster: app, user: app}}]
    clusters: [{name: app, cluster: {server: "https://127.0.0.1:30064", certificate-authority: /keys/ca.crt}}]
    users: [{name: app, user: {client-certificate: /keys/scheduler.crt, client-key: /keys/scheduler.key}}]
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: /config/scheduler.kubeconfig}
    leaderElection: {leaseDuration: 10s, renewDeadline: 8s, retryPeriod: 1s}
    # A standby's cache would be stale for up to a minute after a cut.
    delayCacheUntilActive: true
