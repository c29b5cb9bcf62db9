images: {tag: v3.7.18, pullPolicy: IfNotPresent}
server: {enabled: false}
workflow:
  rbac: {create: false} # apps/pipelines has the steps' account.
controller:
  replicas: 2
  workflowDefaults:
    spec: {serviceAccountName: executor}
executor:
  env:
    # The executor gives up after five tries. This makes one try last for as long as a link is cut.
    - {name: HTTP2_READ_IDLE_TIMEOUT_SECONDS, value: "0"}
