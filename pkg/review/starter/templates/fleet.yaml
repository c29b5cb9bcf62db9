# yaml-language-server: $schema=[[ .SchemaFromFleet ]]
#
# Check this folder with `exclave validate`, and bring it about with `exclave apply`.
apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata:
  # This name marks all that Exclave owns in your clusters. Settle it before the first apply.
  name: [[ scalar .Name ]]
[[- if .Image ]]
spec:
  image: [[ scalar .Image ]]
[[- else ]]
# Exclave's own image, where your clusters and CI can pull it. A Peering, `install` and the workflow need it.
#spec:
#  image: registry.example.com/exclave:v1
[[- end ]]
[[- range $i, $cluster := .Clusters ]]
---
[[- if eq $i 0 ]]
# One Cluster for each cluster in your kubeconfig. Remove those that Exclave should leave alone.
# Selectors match metadata.labels, and spec.manifests lists files and folders to apply.
[[- end ]]
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: [[ scalar .Name ]]}
[[- if ne .Name .Context ]]
spec:
  context: [[ scalar .Context ]]
[[- end ]]
[[- end ]]
[[- if gt (len .Clusters) 1 ]]

# No pod leaves its cluster yet. Uncomment these two documents, and the pods that you
# create in the namespace demo of [[ (index .Clusters 0).Name ]] run in [[ (index .Clusters 1).Name ]].
#---
#apiVersion: exclave.dev/v1alpha1
#kind: Peering
#metadata: {name: first}
#spec:
#  home: [[ scalar (index .Clusters 0).Name ]]
#  hosts: {names: [ [[- scalar (index .Clusters 1).Name -]] ]}
#---
#apiVersion: exclave.dev/v1alpha1
#kind: OffloadPolicy
#metadata: {name: demo}
#spec:
#  home: [[ scalar (index .Clusters 0).Name ]]
#  namespaces: [demo]
#  placement: HostsOnly
[[- end ]]
