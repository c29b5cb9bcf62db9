# One member of the control plane. Its parts talk only to each other, so only etcd's own traffic
# crosses between datacentres. There is no liveness probe: a restart mends no cut.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app, namespace: control-plane}
spec:
  serviceName: app
  selector: {matchLabels: {app: control-plane}}
  # A commit reaches all three datacentres at once. Delete their pods one at a time to keep a quorum.
  updateStrategy: {type: OnDelete}
  volumeClaimTemplates:
    - metadata: {name: etcd}
      spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
  template:
    metadata:
      labels: {app: control-plane}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: keys, secret: {secretName: keys}} # from make-keys.sh
        - {name: config, configMap: {name: app}}
      # As sidecars these two start in order, and stop last.
      initContainers:
        - name: etcd
          image: lab.local/etcd:1
          restartPolicy: Always
          command:
            - etcd
            - --name=$(NAME)
            - --data-dir=/etcd/data
            - --initial-cluster=$(MEMBERS)
            - --initial-advertise-peer-urls=https://$(ADDRESS):30080
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-client-urls=http://127.0.0.1:2379
            - --advertise-client-urls=http://127.0.0.1:2379
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --peer-cert-file=/keys/etcd.crt
            - --peer-key-file=/keys/etcd.key
            - --peer-trusted-ca-file=/keys/etcd-ca.crt
            - --peer-client-cert-auth
            # A node port hides the caller's address. Only the members have certificates from this CA.
            - --experimental-peer-skip-client-san-verification
            - --heartbeat-interval=200
            - --election-timeout=2000
            # A member that comes back from a cut must not depose the leader.
            - --pre-vote
          envFrom: [{configMapRef: {name: member}}]
          env: [{name: MEMBERS, valueFrom: {configMapKeyRef: {name: app, key: members}}}]
          startupProbe: {httpGet: {path: /health, port: 2381}, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 3600}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext: &confined {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: keys, mountPath: /keys}, {name: etcd, mountPath: /etcd}]
        - name: apiserver
          image: lab.local/kube-apiserver:1
          restartPolicy: Always
          command:
            - kube-apiserver
            - --etcd-servers=http://127.0.0.1:2379
            # With the node port's number, the endpoints of the Service `kubernetes` are true.
            - --advertise-address=$(ADDRESS)
            - --secure-port=30064
            - --service-cluster-ip-range=10.100.0.0/16
            - --tls-cert-file=/keys/apiserver.crt
            - --tls-private-key-file=/keys/apiserver.key
            - --client-ca-file=/keys/ca.crt
            - --authorization-mode=RBAC
            - --service-account-issuer=https://kubernetes.default.svc.cluster.local
            - --service-account-key-file=/keys/accounts.key
            - --service-account-signing-key-file=/keys/accounts.key
            - --kubelet-client-certificate=/keys/apiserver.crt
            - --kubelet-client-key=/keys/apiserver.key
            - --kubelet-preferred-address-types=InternalIP
            # All three pods have one host name, and would fight over one identity.
            - --feature-gates=APIServerIdentity=false
            # For `admission: Policy`, on Kubernetes 1.34.
            - --feature-gates=MutatingAdmissionPolicy=true
            - --runtime-config=admissionregistration.k8s.io/v1beta1=true
          envFrom: [{configMapRef: {name: member}}]
          startupProbe: {httpGet: &readyz {scheme: HTTPS, path: /readyz, port: 30064}, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 3600}
          readinessProbe: {httpGet: *readyz, periodSeconds: 3, timeoutSeconds: 3}
          resources: {requests: {cpu: 250m, memory: 512Mi}}
          securityContext: *confined
          volumeMounts: [{name: keys, mountPath: /keys}]
      containers:
        - name: controller-manager
          image: lab.local/kube-controller-manager:1
          command:
            - kube-controller-manager
            - --kubeconfig=/config/controller-manager.kubeconfig
            - --secure-port=0
            - --root-ca-file=/keys/ca.crt
            - --service-account-private-key-file=/keys/accounts.key
            - --use-service-account-credentials
            - --kube-api-qps=100
            - --kube-api-burst=200
            # A lost datacentre's pods leave their Services after the grace period, plus the Lease if it led.
            - --leader-elect-lease-duration=10s
            - --leader-elect-renew-deadline=8s
            - --leader-elect-retry-period=1s
            - --node-monitor-grace-period=15s
            - --node-monitor-period=1s
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: *confined
          volumeMounts: &mounts [{name: keys, mountPath: /keys}, {name: config, mountPath: /config}]
        - name: scheduler
          image: lab.local/kube-scheduler:1
          command: [kube-scheduler, --config=/config/scheduler.yaml, --secure-port=0]
          resources: {requests: {cpu: 50m, memory: 64Mi}}
          securityContext: *confined
          volumeMounts: *mounts
