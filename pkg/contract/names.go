// Package contract states the labels, names and config that the renderer, the
// reconciler and the agent share. Clusters store all of it, so a released name
// never changes. It imports no other package of Exclave's.
package contract

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// Namespace holds Exclave's own objects in every cluster.
const Namespace = glob.ExclaveNamespace

// LinkID names a link in a DNS label of at most 40 characters, which leaves
// room for a prefix. Different links have different IDs.
func LinkID(home, host string) string {
	const longest, joint = 40, "-to-"
	id := home + joint + host
	ambiguous := strings.Contains("-"+home+"-", joint) || strings.Contains("-"+host+"-", joint)
	if len(id) <= longest && !ambiguous {
		return id
	}
	return id[:min(len(id), longest-suffixLength)] + suffix(home+"/"+host)
}

// LinkName names a link's account in its home and in its host, and its
// ConfigMap and its Secret in the cluster where its agent runs.
func LinkName(id string) string { return "exclave-link-" + id }

// labelValue shortens a name to fit a label, and keeps it distinct.
func labelValue(name string) string {
	const longest = 63
	if len(name) <= longest {
		return name
	}
	return strings.TrimRight(name[:longest-suffixLength], ".-") + suffix(name)
}

const suffixLength = len("-0123456789")

// suffix ends a shortened name, and tells apart the texts that it may stand for.
func suffix(text string) string {
	return fmt.Sprintf("-%x", sha256.Sum256([]byte(text)))[:suffixLength]
}
