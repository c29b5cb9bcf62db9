package contract

// TermAnnotation is a fencing token. An agent writes one on the link's term account in
// the host, and on each pod that it makes there. Admission refuses a pod with any other,
// so a request that the network has held back cannot run a finished pod again.
const TermAnnotation = "exclave.dev/term"

// StaleTerm is what admission says of such a pod.
const StaleTerm = "the pod was sent in an earlier term of the link's agent"

// TermName names the account that carries a link's TermAnnotation, in the host's
// Namespace. It has no rights, and no pod runs as it.
func TermName(id string) string { return "exclave-term-" + id }
