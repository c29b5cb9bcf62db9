# Two workers with two GPUs each. Neither can finish until it has met the other.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: speech, namespace: pipelines}
spec:
  schedulerName: volcano
  queue: training
  minAvailable: 2
  plugins: {env: [], svc: []}
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: train
              image: lab.local/busybox:1
              resources: {limits: {nvidia.com/gpu: 2}}
              command: [sh, -c]
              args:
                - |
                  echo "met rank $VC_TASK_INDEX" >/tmp/index.html && httpd -p 29500 -h /tmp
                  for peer in $(cat /etc/volcano/worker.host); do
                    until timeout 3 wget -qO- "http://$peer:29500" 2>/dev/null; do sleep 1; done
                  done
                  sleep 60 # A real model takes longer.
