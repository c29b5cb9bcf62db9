# A toy operator: it only reports that each Queue has the slots that it asks for.
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: lab.local/kubectl:1
          command:
            - sh
            - -c
            - |
              while sleep 2; do
                kubectl get queues -A --no-headers -o custom-columns=:.metadata.namespace,:.metadata.name,:.spec.slots |
                  while read -r namespace name slots; do
                    kubectl -n "$namespace" patch queue "$name" --subresource=status --type=merge -p "status: {slots: $slots}"
                  done
              done
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: queue-operator}
rules:
  - {apiGroups: [example.com], resources: [queues, queues/status], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: queue-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queue-operator}
subjects:
  - {kind: ServiceAccount, name: operator, namespace: queues}
