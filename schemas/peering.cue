package fleet

// Lends the capacity of some hosts to one home. A home and a host share at most one.
#Peering: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "Peering"
	// Its name, labels and annotations.
	metadata: #Metadata
	// Who lends to whom, and how.
	spec: {
		// The Cluster where users create the pods.
		home!: #DNSLabel
		// The Clusters that run them. It never includes the home.
		hosts!: #Selector
		// How each host appears at home.
		nodes: {
			// `Aggregate` gives one node, `exclave-HOST`. `Pool` gives one for each pool, `exclave-HOST-POOL`. `PerNode` gives one for each of the host's nodes, `NODE.HOST`.
			mode: *"Aggregate" | "Pool" | "PerNode"
			// The pools, for the mode `Pool`.
			pools?: [...{
				// The end of the virtual node's name.
				name!: #DNSLabel
				// The host's nodes that are in the pool.
				selector!: #Selector
				// What the host's autoscaler can add to the pool.
				elastic?: #Elastic @default("nothing")
			}]
			// For the mode `Aggregate`: what the host's autoscaler can add.
			elastic?: #Elastic @default("nothing")
			// For the mode `PerNode`: each virtual node has its host node's own name.
			keepNames: *false | bool
			// Which of the host's nodes count.
			selector?: #Selector @default("all")
			// More labels for the virtual nodes.
			labels?: #LabelMap
			// More taints for the virtual nodes.
			taints?: [...{
				// The taint's key.
				key!: #LabelKey
				// The taint's value.
				value?: #LabelValue
				// What it does to pods that do not tolerate it.
				effect!: "NoSchedule" | "PreferNoSchedule" | "NoExecute"
			}]
		}
		// The most that this home may use of each host, over all its namespaces, such as `{cpu: 64, memory: 256Gi}`.
		quota?: {[#LabelKey]: #Quantity}
		// Whose scheduler places a pod. `Host` is for a home with no scheduler, and allows one host only.
		scheduling: *"Home" | "Host"
		// `Tunnel` needs only the two API servers. `Routed` is for pod addresses that are reachable already. `Gateway` makes them so, with a DaemonSet that has `NET_ADMIN` in each cluster.
		network: *"Tunnel" | "Routed" | "Gateway"
		// The process that serves the virtual nodes.
		agent: {
			// Where it runs. `Host` puts one in each host, and dials out through NAT. `Cluster` needs `cluster`. You start an `External` one yourself.
			runIn: *"Home" | "Host" | "Cluster" | "External"
			// The Cluster that runs it, for `runIn: Cluster`.
			cluster?: #DNSLabel
			// How many of its pods run.
			replicas: *2 | int & >=1 & <=100
			// The certificate of its kubelet port. Give one of the two fields.
			certificate?: {
				// The signer that is asked for it at home.
				signerName?: #SignerName
				// A TLS Secret in `exclave-system` that holds it.
				secretName?: #DNSName
			} @default("signed by the home")
		}
	}
}

// Nodes that a host adds when a pod is Pending there.
#Elastic: {
	// What one new node can give, such as `{cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}`. `pods` is 110 unless it is given.
	nodeCapacity!: {[#LabelKey]: #Quantity}
	// The most such nodes that there can be, with those that exist.
	maxNodes!: int & >=1 & <=100000
}

#Quantity: number & >=0 | =~"^([0-9]{1,19}(\\.[0-9]{0,9})?|\\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$" @expect("a quantity (such as 8, 500m or 16Gi)")

#SignerName: =~"^[a-z0-9][-a-z0-9.]*/[-A-Za-z0-9_./]+$" @expect("a signer's name (such as kubernetes.io/kubelet-serving)")
