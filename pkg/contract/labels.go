package contract

const (
	// Group is the API group of a fleet's documents.
	Group = "exclave.dev"
	// KeyPrefix starts the keys of Exclave's own labels, annotations, taints and finalizers.
	KeyPrefix = Group + "/"
)

const (
	// FleetLabel is on every rendered object, and holds the fleet's name. It
	// selects what to watch; only the inventory proves ownership.
	FleetLabel = "exclave.dev/fleet"
	// LinkLabel holds a LinkID. It is on all that exists for one link alone:
	// rendered objects, virtual nodes, and the pods and copies in the host.
	LinkLabel = "exclave.dev/link"
	// NamespaceLabel holds a home namespace. It is beside LinkLabel on all that
	// exists for that namespace alone.
	NamespaceLabel = "exclave.dev/namespace"
	// SharedLabel is on what the links of a cluster need together, such as the
	// agent's Deployment. It must stay for as long as one of them is leaving.
	SharedLabel = "exclave.dev/shared"
	// ServedByLabel on a home pod holds the ID of the link that runs it. Admission
	// sets it when only one link can, and a link may set it on a pod of its own
	// nodes. The API server then passes over the pod when it checks the link's voucher.
	ServedByLabel = "exclave.dev/served-by"
	// NameLabel selects the pods of Exclave's own workloads.
	NameLabel = "app.kubernetes.io/name"
)

// HomeUIDAnnotation on a host pod holds the UID of the home pod that it runs.
const HomeUIDAnnotation = "exclave.dev/home-uid"

const (
	// HostAnnotation on a home pod names the host that it was made in.
	HostAnnotation = "exclave.dev/host"
	// HostNodeAnnotation on a home pod names its real node, once the host has scheduled it.
	HostNodeAnnotation = "exclave.dev/host-node"
)
