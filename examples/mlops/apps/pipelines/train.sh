# Fits a line to y = 3x by gradient descent. Each step of a workflow tries another learning rate.
workflow=$1 seconds=$2
slope=$(awk -v step="$JOB_COMPLETION_INDEX" 'BEGIN {
  for (epoch = 0; epoch < 20; epoch++)
    for (x = 1; x <= 3; x++) w -= 0.005 * (step + 1) * (w * x - 3 * x) * x
  printf "%.3f", w
}')
echo "the slope is $slope"
sleep "$seconds" # A real model takes longer.

# In-cluster config leads to the home API server. While the link is cut, the result waits here.
result=$workflow-$JOB_COMPLETION_INDEX
until kubectl get configmap "$result" 2>/dev/null || kubectl create --validate=false --filename=- <<END; do sleep 1; done
apiVersion: v1
kind: ConfigMap
metadata: {name: $result, labels: {kind: result, workflow: $workflow}}
data: {slope: "$slope", node: $NODE}
END
