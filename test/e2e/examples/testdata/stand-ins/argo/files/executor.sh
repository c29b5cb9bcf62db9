workflow=$1 seconds=$2
sleep "$seconds"

# In-cluster config leads to the home API server. Like Argo's executor, this tries five times.
for pause in 1 2 4 8 0; do
  kubectl create --validate=false --filename=- <<END && exit
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTaskResult
metadata: {name: $workflow-$JOB_COMPLETION_INDEX, labels: {workflows.argoproj.io/workflow: $workflow}}
node: $NODE
END
  sleep $pause
done
exit 1
