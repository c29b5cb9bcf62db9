// Package contract states the labels, names and config that the renderer, the
// reconciler and the agent share. Clusters store all of it, so a released name
// never changes. It imports no other package of Exclave's.
package contract

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Namespace holds Exclave's own objects in every cluster.
const Namespace = "exclave-system"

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
	// HostLabel is on every virtual node, and holds its host's name.
	HostLabel = "exclave.dev/host"
	// VirtualTaint keeps pods off virtual nodes unless a policy steers them there.
	VirtualTaint = "exclave.dev/virtual"
)

// LinkID names a link in a DNS label of at most 40 characters, which leaves
// room for a prefix. Different links have different IDs.
func LinkID(home, host string) string {
	const longest, joint = 40, "-to-"
	id := home + joint + host
	ambiguous := strings.Contains("-"+home+"-", joint) || strings.Contains("-"+host+"-", joint)
	if len(id) <= longest && !ambiguous {
		return id
	}
	sum := sha256.Sum256([]byte(home + "/" + host))
	return fmt.Sprintf("%s-%x", id[:min(len(id), longest-11)], sum[:5])
}

// LinkName names a link's account in its home and in its host, and its
// ConfigMap and its Secret in the cluster where its agent runs.
func LinkName(id string) string { return "exclave-link-" + id }
