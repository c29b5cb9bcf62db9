package fleet

// One Kubernetes cluster. It can be home to some pods and host to others.
#Cluster: {
	// The version of this schema.
	apiVersion: "exclave.dev/v1alpha1"
	// The kind of document.
	kind: "Cluster"
	// Its name, labels and annotations.
	metadata: #Metadata
	// How to reach the cluster, and what it holds.
	spec: {
		// Its context in the kubeconfig.
		context: *metadata.name | #NonEmpty @default("the cluster's name")
		// Its kubeconfig, for a reconciler inside a cluster. Cluster API's Secrets work as they are.
		kubeconfigSecret?: {
			// The Secret's namespace, in the cluster where the reconciler runs.
			namespace!: #DNSLabel
			// The Secret's name.
			name!: #DNSName
			// The key that holds the kubeconfig.
			key?: #NonEmpty @default("the usual keys")
		} @default("the one that `install` makes")
		// With `Pull`, only a command that names the cluster with `--cluster` dials it, and its status comes home over its link.
		delivery: *"Push" | "Pull"
		// Its API server as other clusters reach it, tried in turn.
		endpoints?: [...#Endpoint] @default("the kubeconfig's")
		// Where other clusters reach its node ports. Needed where it runs the agent of a home that runs no pods.
		address?: #HostAddress
		// Files, folders or kustomizations to apply to it too.
		manifests?: [...#RepositoryPath]
		// Kustomize patches, over its `manifests` and over what Exclave generates. They do not reach its Apps.
		patches?: [...#Patch]
		// Values for `${NAME}` in those of its Apps that substitute. An App's own win. `${EXCLAVE_CLUSTER}` is its name.
		variables?: #Variables
		// The version of Kubernetes that charts see.
		kubernetesVersion?: #KubernetesVersion @default("`1.34.0`, the newest supported")
		// APIs that charts see beside Kubernetes' own, such as `monitoring.coreos.com/v1` or `monitoring.coreos.com/v1/ServiceMonitor`.
		apiVersions?: [...#APIVersion]
		// Its pod ranges. A `Routed` or `Gateway` link needs them, and they must not overlap.
		podCIDRs?: [...#AddressRange]
		// The domain of its Services' DNS names, as its kubelets have it.
		clusterDomain: *"cluster.local" | #DNSName
		// False for a bare control plane.
		runsPods: *true | bool
		// How its pods are steered to virtual nodes: by the agent's webhook, or by a MutatingAdmissionPolicy.
		admission: *"Webhook" | "Policy"
		// Its terms as a host.
		hosting: {
			// The Pod Security level of the namespaces that homes get here.
			podSecurity: *"baseline" | "restricted" | "privileged"
			// ClusterRoles that mirrored RBAC may bind cluster-wide. Other cluster-wide bindings narrow to the mapped namespaces.
			clusterRoles?: [...#NonEmpty]
			// The storage class of the volumes that are made here for offloaded pods. Without it, they get the default class here.
			storageClass?: #DNSName
			// More of its storage classes, which a home's claim gets by naming one.
			storageClasses?: [...#DNSName] @default("none")
			// Its PriorityClasses that a home's pod gets by naming one, with the value and the right to preempt that they have here. Other pods have priority 0.
			priorityClasses?: [...#DNSName] @default("none")
			// Namespaces of its own that a link may use. The link can read all that is in them, Secrets included.
			namespaces?: [...#NamespaceGlob] @default("none")
		}
		// `Cordoned` takes no new pods. `Draining` also moves them away. `Lost` frees them without waiting for the cluster. `Retired` removes its links, and keeps its volumes and `manifests`.
		state: *"Active" | "Cordoned" | "Draining" | "Lost" | "Retired"
		// It gets a revision once all lower waves are Ready on that revision.
		wave: *0 | int & >=0 & <=1000000
		// True stops the reconciler's writes to it.
		suspend: *false | bool
		// What to do about changes that did not come from Git.
		drift: {
			// Whether they are undone, or only reported.
			mode: *"Repair" | "Report"
			// Fields that are left to others.
			ignore?: [...#IgnoreRule]
		}
		// What happens to objects that leave Git. `Guarded` holds back Namespaces, CRDs, volumes, and a revision that would delete over half of the `manifests`.
		prune: *"Guarded" | "Always" | "Never"
	}
}

// A kustomize patch.
#Patch: {
	// A strategic merge patch or a JSON patch, as text. Give this or `path`.
	patch?: #NonEmpty
	// A file that holds the patch.
	path?: #RepositoryPath
	// The objects to patch.
	target?: #PatchTarget @default("the object that the patch names")
}

// Leaves some fields to others.
#IgnoreRule: {
	// The objects whose fields are ignored.
	target?: #PatchTarget @default("every object")
	// The fields.
	paths!: [#JSONPointer, ...#JSONPointer]
}

// Picks objects as the target of a kustomize patch does. All the parts that are given must match.
#PatchTarget: {
	// Their API group, as a regular expression.
	group?: string
	// Their API version, as a regular expression.
	version?: string
	// Their kind, as a regular expression.
	kind?: string
	// Their namespace, as a regular expression.
	namespace?: string
	// Their name, as a regular expression.
	name?: string
	// A selector on their labels, such as `app=web,tier!=db`.
	labelSelector?: string
	// A selector on their annotations.
	annotationSelector?: string
}

#KubernetesVersion: =~"^v?1\\.(0|[1-9][0-9]*)(\\.(0|[1-9][0-9]*)([-+][-+.0-9A-Za-z]+)?)?$" | number @asWritten() @expect("a version of Kubernetes (such as 1.33 or v1.33.4)")

#APIVersion: =~"^([a-z0-9][-a-z0-9.]*/)?v[0-9][a-z0-9]*(/[A-Z][A-Za-z0-9]*)?$" @expect("an API's group and version, perhaps with a kind (such as cert-manager.io/v1)")

#Endpoint: =~"^https://[^\\s/?#@]+(/[^\\s?#]*)?$" @expect("an https URL (such as https://api.example.com:6443, with no password or query)")

#HostAddress: =~"^([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$" @expect("a host name or an IP address (with no scheme or port)")

#AddressRange: =~"^[0-9A-Fa-f:.]+/[0-9]{1,3}$" @expect("an address range (such as 10.244.0.0/16)")

#JSONPointer: =~"^(/([^~/]|~[01])*)+$" @expect("a JSON pointer (such as /spec/replicas)")
