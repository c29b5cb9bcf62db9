package fleet

// Says which of a home's pods may run in its hosts, and how. Several may share a namespace: a pod belongs to the one whose `podSelector` has the most conditions, then to the first by name.
#OffloadPolicy: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "OffloadPolicy"
	// Its name, labels and annotations.
	metadata: #Metadata
	// Which pods, where, and with what rights.
	spec: {
		// The Cluster where users create the pods.
		home!: #DNSLabel
		// The home's namespaces. A glob never matches `kube-*` or `exclave-system`.
		namespaces!: [#NamespaceGlob, ...#NamespaceGlob]
		// The pods that may leave. Others stay at home.
		podSelector?: {
			// Labels that must have these values.
			matchLabels?: #LabelMap
			// Conditions on labels, all of which must hold.
			matchExpressions?: [...#Requirement]
		} @default("all pods")
		// The hosts where they may run.
		hosts?: #Selector @default("every host peered with the home")
		// The order of those hosts. A pod goes to the first that has room, or can add a node for it. Hosts that no entry matches come last.
		preferHosts?: [...#Selector] @default("no order")
		// Whether they may also run at home. Under `PreferHome` a pod leaves only when the home's scheduler finds it no node.
		placement: *"HomeOrHosts" | "PreferHome" | "HostsOnly"
		// How long a pod waits for a node in a host before it is placed again. It waits without limit while no other host has room.
		waitForRoom?: #Duration @default("1m, or 10m on an elastic node")
		// Pods that share a value of one of these labels, such as those of one training job, go to one host that has room for them all, or wait.
		keepTogether?: [...#LabelKey]
		// What a namespace is called in a host. `Prefixed` gives `HOME-NAMESPACE`.
		namespaceMapping: *"SameName" | "Prefixed"
		// The API server that the pods see, and that signs their projected tokens. A pod cannot override it.
		apiAccess: *"Home" | "Host" | "None"
		// The rights of the pods' accounts in a host.
		rbac: {
			// Whether their rights at home are mirrored there.
			mirror: *(apiAccess == "Host") | bool @default("true when `apiAccess` is `Host`")
			// Where the rights are read: in what Git states for the home, its `manifests` and Apps, or in the home cluster, for what something else installed.
			from: *"Git" | "Live"
		}
		// What happens to pods while their link is cut. `Auto` is `Keep` for pods that run to completion, and otherwise `Reschedule`. A StatefulSet's pod moves only when its host is `Lost`.
		onDisconnect: *"Auto" | "Reschedule" | "Keep"
		// How long a link is cut before its pods are rescheduled.
		rescheduleAfter: *"5m" | #Duration
		// Services in the home's other namespaces that the pods use. Those of their own namespace need no entry.
		services?: [...{
			// The Service's namespace at home.
			namespace!: #DNSLabel
			// The Service's name.
			name!: #DNSLabel
		}]
		// The host's own Services that the pods may resolve. Any other name under the cluster domain is the home's, or does not resolve.
		hostServices?: [...{
			// The Service's namespace in the host.
			namespace!: #DNSLabel
			// The Service's name, or `*` for all of that namespace's.
			name!: #ServiceGlob
		}] @default("none")
		// Claims that a host has already in the mapped namespace, such as a data set. A pod that mounts one goes to a host that has it. Exclave never changes or deletes them.
		hostClaims?: [...#DNSName] @default("none")
		// More kinds to copy to the hosts, with their status copied back. A `PodGroup` goes only where its pods go.
		reflect?: [...{
			// The kind's group and version.
			apiVersion!: #GroupVersion
			// The kind, such as `PodGroup`.
			kind!: #KindName
			// Its plural in the API, such as `podgroups`.
			resource!: #DNSLabel
		}]
		// The `schedulerName` in the host of every pod that the policy takes, such as `volcano`.
		hostSchedulerName?: #DNSName
	}
}

#Duration: =~"^([0-9]{1,6}(\\.[0-9]{1,9})?(ms|s|m|h)){1,4}$" @expect("a duration (such as 30s, 5m or 1h30m)")

#ServiceGlob: =~"^(\\*|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$" @expect("a Service's name (at most 63 lower-case letters, digits and '-'), or *")

#GroupVersion: =~"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?v[0-9][a-z0-9]*$" @expect("an API version (such as scheduling.volcano.sh/v1beta1)")

#KindName: =~"^[A-Z][A-Za-z0-9]*$" @expect("a kind (letters and digits, starting with a capital)")
