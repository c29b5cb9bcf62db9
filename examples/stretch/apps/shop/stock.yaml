# One replica in each datacentre, each on that datacentre's own storage.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: stock, namespace: shop}
spec:
  replicas: 3
  serviceName: stock
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: stock}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: exclave, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata:
      labels: {app: stock}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 3 # or the first datacentre to come up would get them all
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: stock}}
      terminationGracePeriodSeconds: 1
      containers:
        - name: stock
          image: lab.local/busybox:1
          command: [sh, -c, 'echo "$HOSTNAME on $NODE" >>/data/index.html && exec httpd -f -p 8080 -h /data']
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
          resources: {requests: {cpu: 50m, memory: 16Mi}}
          volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: v1
kind: Service
metadata: {name: stock, namespace: shop}
spec:
  selector: {app: stock}
  ports: [{port: 80, targetPort: 8080}]
