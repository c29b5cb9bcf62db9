package webhook_test

const steeringFleet = `
clusters: {home: spec: admission: *"Webhook" | "Policy", east: {}, west: {}}
peerings: {
	both: spec: {home: "home", hosts: names: ["east", "west"], agent: runIn: "External"}
}
policies: {
	// Without a glob, only the webhook would hand these pods to the placer.
	either: spec: {home: "home", namespaces: ["either", "either-*"], rescheduleAfter: "1500ms"}
	prefer: spec: {home: "home", namespaces: ["prefer"], placement: "PreferHome", onDisconnect: "Keep"}
	east: spec: {home: "home", namespaces: ["east"], hosts: names: ["east"], placement: "HostsOnly", onDisconnect: "Reschedule"}
	teams: spec: {home: "home", namespaces: ["named", "team-*", "k[t-v]b?-*"], placement: "HostsOnly", namespaceMapping: "Prefixed"}
	jobs: spec: {
		home: "home", namespaces: ["jobs"], placement: "HostsOnly", keepTogether: ["job", "team"]
		podSelector: {
			matchLabels: kind: "step"
			matchExpressions: [
				{key: "team", operator: "Exists"}, {key: "local", operator: "DoesNotExist"},
				{key: "size", operator: "In", values: ["s", "m"]}, {key: "stage", operator: "NotIn", values: ["dev"]},
			]
		}
	}
}
`

// Each case is made in a real API server under both forms of admission.
var cases = []struct {
	name, namespace string
	// metadata and spec are YAML fields of the pod, or of a DaemonSet's template.
	metadata, spec string
	daemonSet      bool

	// nodes are those that the result may be scheduled to, from the ones in steeringNodes.
	nodes string
	// cut is how long it stays on an unreachable node.
	cut              string
	together, served string
	prefersHome      bool
}{
	{name: "no policy", namespace: "other", nodes: "real real-ssd", cut: "300"},
	{name: "no policy, tolerating all", namespace: "other", spec: "tolerations: [{operator: Exists}]", nodes: "real real-ssd", cut: "ever"},
	{name: "no policy, asking for a virtual node", namespace: "other", spec: "tolerations: [{key: exclave.dev/virtual, operator: Exists}]", nodes: "east east-1-ssd real real-ssd west", cut: "300"},
	{name: "no policy, spreading", namespace: "other", spec: spreads, nodes: "real real-ssd", cut: "300"},
	{name: "no policy, spreading over virtual nodes", namespace: "other", spec: spreads + ", tolerations: [{key: exclave.dev/virtual, operator: Exists}]", nodes: "east east-1-ssd real real-ssd west", cut: "300"},
	{name: "spreading", namespace: "either", spec: spreads, nodes: "east east-1-ssd real real-ssd west", cut: "2"},
	{name: "HomeOrHosts", namespace: "either", nodes: "east east-1-ssd real real-ssd west", cut: "2"},
	{name: "PreferHome", namespace: "prefer", nodes: "east east-1-ssd real real-ssd west", cut: "ever", prefersHome: true},
	{
		name: "PreferHome beside its own preference", namespace: "prefer", nodes: "east east-1-ssd real real-ssd west", cut: "ever", prefersHome: true,
		spec: "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}}",
	},
	{name: "HostsOnly with hosts", namespace: "east", nodes: "east east-1-ssd", cut: "300", served: "home-to-east"},
	{name: "HostsOnly with labels", namespace: "east", metadata: "labels: {app: web}", nodes: "east east-1-ssd", cut: "300", served: "home-to-east"},
	{name: "tolerating all", namespace: "east", spec: "tolerations: [{operator: Exists}]", nodes: "east east-1-ssd", cut: "300", served: "home-to-east"},
	{name: "its own terms, with hosts only", namespace: "east", spec: ssdOrWest, nodes: "east-1-ssd", cut: "300", served: "home-to-east"},
	{name: "its own terms, with home too", namespace: "either", spec: ssdOrWest, nodes: "east-1-ssd real-ssd west", cut: "2"},
	{name: "a term that matches nothing", namespace: "either", spec: terms + "[{}]}}}", nodes: "", cut: "2"},
	{name: "a term that stays at home", namespace: "either", spec: terms + "[{matchExpressions: [{key: exclave.dev/host, operator: DoesNotExist}]}]}}}", nodes: "real real-ssd", cut: "2"},
	{name: "its own toleration of a cut", namespace: "either", spec: "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 9}]", nodes: "east east-1-ssd real real-ssd west", cut: "2"},
	{name: "a named node", namespace: "east", spec: "nodeName: real", nodes: "east east-1-ssd real real-ssd west", cut: "300"},
	{name: "a static pod", namespace: "east", metadata: "annotations: {kubernetes.io/config.mirror: x}", spec: "nodeName: real", nodes: "real real-ssd", cut: "300"},

	{name: "a namespace that no render has seen", namespace: "team-new", nodes: "east east-1-ssd west", cut: "300"},
	{name: "tolerating all there", namespace: "team-new", spec: "tolerations: [{operator: Exists}]", nodes: "east east-1-ssd west", cut: "300"},
	{name: "DaemonSet there", daemonSet: true, namespace: "team-new", nodes: "east-1-ssd", cut: "ever"},
	{name: "a name beside globs", namespace: "named", nodes: "east east-1-ssd west", cut: "300"},
	{name: "a glob with a range", namespace: "kuba-x", nodes: "east east-1-ssd west", cut: "300"},
	{name: "a glob leaves out kube-*", namespace: "kube-system", nodes: "real real-ssd", cut: "300"},
	{name: "a match that is too long for a host", namespace: tooLong, nodes: "real real-ssd", cut: "300"},

	{name: "Auto keeps a pod that ends", namespace: "either", spec: "restartPolicy: Never", nodes: "east east-1-ssd real real-ssd west", cut: "ever"},
	{name: "Reschedule moves a pod that ends", namespace: "east", spec: "restartPolicy: OnFailure", nodes: "east east-1-ssd", cut: "300", served: "home-to-east"},
	{name: "a StatefulSet's pod stays", namespace: "east", metadata: ownedBy("StatefulSet"), nodes: "east east-1-ssd", cut: "ever", served: "home-to-east"},

	{name: "selected", namespace: "jobs", metadata: "labels: {kind: step, team: a, size: s, job: one}", nodes: "east east-1-ssd west", cut: "300", together: "job=one"},
	{name: "selected, with the second key", namespace: "jobs", metadata: "labels: {kind: step, team: a, size: m, stage: live}", nodes: "east east-1-ssd west", cut: "300", together: "team=a"},
	{name: "no labels", namespace: "jobs", nodes: "real real-ssd", cut: "300"},
	{name: "not selected by matchLabels", namespace: "jobs", metadata: "labels: {kind: boss, team: a, size: s}", nodes: "real real-ssd", cut: "300"},
	{name: "not selected by Exists", namespace: "jobs", metadata: "labels: {kind: step, size: s}", nodes: "real real-ssd", cut: "300"},
	{name: "not selected by DoesNotExist", namespace: "jobs", metadata: "labels: {kind: step, team: a, size: s, local: x}", nodes: "real real-ssd", cut: "300"},
	{name: "not selected by In", namespace: "jobs", metadata: "labels: {kind: step, team: a, size: l}", nodes: "real real-ssd", cut: "300"},
	{name: "not selected by NotIn", namespace: "jobs", metadata: "labels: {kind: step, team: a, size: s, stage: dev}", nodes: "real real-ssd", cut: "300"},
	{name: "not selected, tolerating all", namespace: "jobs", spec: "tolerations: [{operator: Exists}]", nodes: "real real-ssd", cut: "ever"},

	{name: "DaemonSet with no policy", daemonSet: true, namespace: "other", nodes: "real real-ssd", cut: "0"},
	{name: "DaemonSet tolerating all", daemonSet: true, namespace: "kube-system", spec: "tolerations: [{operator: Exists}]", nodes: "real real-ssd", cut: "ever"},
	{name: "DaemonSet tolerating the taint", daemonSet: true, namespace: "other", spec: "tolerations: [{key: exclave.dev/virtual, operator: Exists}]", nodes: "real real-ssd", cut: "0"},
	{name: "DaemonSet at home and in hosts", daemonSet: true, namespace: "either", nodes: "east-1-ssd real real-ssd", cut: "ever"},
	{name: "DaemonSet in hosts", daemonSet: true, namespace: "east", nodes: "east-1-ssd", cut: "ever"},
	{name: "DaemonSet that is not selected", daemonSet: true, namespace: "jobs", nodes: "real real-ssd", cut: "0"},
	{name: "a DaemonSet's pod on a PerNode node", namespace: "either", metadata: ownedBy("DaemonSet"), spec: onNode("east-1-ssd"), nodes: "east-1-ssd", cut: "ever"},
	{name: "a DaemonSet's pod on an Aggregate node", namespace: "either", metadata: ownedBy("DaemonSet"), spec: onNode("east"), nodes: "", cut: "ever"},
}

// tooLong has 59 characters, and would have 64 in a host.
const tooLong = "team-with-a-name-that-is-just-too-long-to-be-given-a-prefix"

const (
	spreads   = "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: spread}}}]"
	terms     = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
	ssdOrWest = terms + "[{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}, {matchFields: [{key: metadata.name, operator: In, values: [west]}]}]}}}"
)

func onNode(name string) string {
	return terms + "[{matchFields: [{key: metadata.name, operator: In, values: [" + name + "]}]}]}}}"
}

func ownedBy(kind string) string {
	return "ownerReferences: [{apiVersion: apps/v1, kind: " + kind + ", name: owner, uid: '1', controller: true}]"
}
