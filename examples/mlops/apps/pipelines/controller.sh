# Starts a Job for each workflow. Both replicas apply the same Job, so neither has to lead.
fields='{.type} {.object.metadata.name} {.object.metadata.uid} {.object.data.steps} {.object.data.seconds}{"\n"}'
while sleep 1; do
  kubectl get configmaps --selector=kind=workflow --watch --output-watch-events --output="jsonpath=$fields" |
    while read -r event name uid steps seconds; do
      [ "$event" = ADDED ] || continue
      sed "s/@name/$name/; s/@uid/$uid/; s/@steps/$steps/; s/@seconds/$seconds/" /controller/job.yaml |
        kubectl apply --server-side --validate=false --filename=-
    done
done
