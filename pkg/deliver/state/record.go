package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// The head's ConfigMap has these beside contract.StateKey.
const (
	chunksKey = "chunks"
	hashesKey = "receipts"
	appsKey   = "apps"
	rosterKey = "roster"
	// ownerAnnotation repeats the names, so that they outlast damage to the head.
	ownerAnnotation = "exclave.dev/owner"
	// successorAnnotation is how a reconciler that reaches Git asks for the Lease.
	successorAnnotation = "exclave.dev/successor"
	// pollAnnotation changes when a reconciler passes on a Git webhook's call.
	pollAnnotation = "exclave.dev/poll"
)

// Record is the head's ConfigMap as it was seen. Reading it needs no right to Secrets.
type Record struct {
	Head
	// Exists is false in a cluster that Exclave has not touched.
	Exists bool
	// Err is ErrDamaged or ErrNewer, with the cause.
	Err error
	// Owner is "FLEET/CLUSTER"; empty if that is lost too.
	Owner           string
	Successor       string
	PollRequest     string
	ResourceVersion string
	// Refusal is set when the head comes from the fallback record, and says why it is there.
	// Destroyed is then true if the ConfigMap or its Secrets are missing or damaged.
	Refusal   string
	Destroyed bool

	// base identifies the revision and its chunks; empty if the head cannot be read.
	base   string
	roster []byte
	// content is a digest of all but the requests.
	content [sha256.Size]byte
}

// Owner joins the names that mark a cluster's state.
func Owner(fleet, cluster string) string { return fleet + "/" + cluster }

// Read fetches a cluster's record.
func Read(ctx context.Context, client *kube.Client) (Record, error) {
	stored, err := GetHead(ctx, client)
	return RecordOf(stored), err
}

// GetHead fetches the head's ConfigMap. It returns nil when there is none.
func GetHead(ctx context.Context, client *kube.Client) (*corev1.ConfigMap, error) {
	stored, err := client.CoreV1().ConfigMaps(contract.Namespace).Get(ctx, contract.StateName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return stored, nil
}

// RecordOf reads the head's ConfigMap, which may be nil.
func RecordOf(stored *corev1.ConfigMap) Record {
	r := BriefRecordOf(stored)
	if r.Exists {
		r.roster = stored.BinaryData[rosterKey]
	}
	if r.Exists && r.Err == nil {
		r.Head, r.Err = withApps(r.Head, stored.BinaryData[appsKey])
	}
	if r.Err != nil {
		r.base = ""
	}
	return r
}

// BriefRecordOf leaves out the Apps, the history and the roster, for the holder of the Lease, which has them.
func BriefRecordOf(stored *corev1.ConfigMap) Record {
	if stored == nil {
		return Record{}
	}
	r := Record{
		Exists: true, Owner: stored.Annotations[ownerAnnotation], Successor: stored.Annotations[successorAnnotation],
		PollRequest: stored.Annotations[pollAnnotation], ResourceVersion: stored.ResourceVersion,
		content: contentOf(stored),
	}
	r.Head, r.Err = ParseHead(stored.Data[contract.StateKey])
	if r.Err == nil {
		r.Owner = Owner(r.Fleet, r.Cluster)
		r.base = fmt.Sprintf("%x", sha256.Sum256([]byte(r.Revision+stored.Data[chunksKey])))
	}
	return r
}

// InventoryDigest changes whenever the objects or their applied hashes do. The ConfigMap may be nil.
func InventoryDigest(stored *corev1.ConfigMap) [sha256.Size]byte {
	if stored == nil {
		return [sha256.Size]byte{}
	}
	return sha256.Sum256(slices.Concat([]byte(stored.Data[chunksKey]), stored.BinaryData[hashesKey]))
}

func contentOf(stored *corev1.ConfigMap) [sha256.Size]byte {
	return sha256.Sum256(slices.Concat([]byte(stored.Data[contract.StateKey]+stored.Data[chunksKey]), stored.BinaryData[hashesKey], stored.BinaryData[appsKey]))
}

// Peer is a cluster in a roster.
type Peer struct {
	kube.Address
	Labels map[string]string `json:"labels,omitempty"`
}

// PackedRoster is a roster as it is stored.
type PackedRoster []byte

// PackRoster is the reverse of Record.Roster.
func PackRoster(roster []Peer) PackedRoster {
	text, _ := json.Marshal(roster) // Addresses always encode.
	return deflate(text)
}

// Roster lists the clusters that a reconciler of this one may dial, as of its revision.
func (r Record) Roster() []Peer {
	var roster []Peer
	if text, err := inflate(r.roster); err != nil || json.Unmarshal(text, &roster) != nil {
		return nil
	}
	return roster
}

// AskForLease tells the holder of a reconciler that would take over.
func AskForLease(ctx context.Context, client *kube.Client, identity string) error {
	return annotate(ctx, client, successorAnnotation, identity)
}

// AskForPoll tells every reconciler that watches a cluster to poll Git.
func AskForPoll(ctx context.Context, client *kube.Client) error {
	return annotate(ctx, client, pollAnnotation, rand.Text())
}

func annotate(ctx context.Context, client *kube.Client, key, value string) error {
	patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
	_, err := client.CoreV1().ConfigMaps(contract.Namespace).Patch(ctx, contract.StateName, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}
