# Starts a Job for each Workflow, and says when it has succeeded. Both replicas write the same, so neither has to lead.
follow() {
  while sleep 1; do kubectl --namespace=pipelines get "$1" --watch --output-watch-events --output="jsonpath={.type} $2{'\n'}"; done
}

follow jobs '{.object.metadata.name} {.object.status.completionTime}' | while read -r _ name completed; do
  [ -z "$completed" ] || kubectl --namespace=pipelines patch workflow "$name" --type=merge --patch='{"status": {"phase": "Succeeded"}}'
done &

follow workflows '{.object.metadata.name} {.object.spec.steps} {.object.spec.seconds} {.object.spec.region}' | while read -r event name steps seconds region; do
  [ "$event" = ADDED ] || continue
  sed "s/@name/$name/; s/@steps/${steps:-2}/; s/@seconds/${seconds:-0}/; s|@region|${region:+topology.kubernetes.io/region: $region}|" /controller/job.yaml |
    kubectl apply --server-side --validate=false --filename=-
done
