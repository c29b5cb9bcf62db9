package state

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/object"
)

// HealthTimer says since when one content of an object has not been healthy.
type HealthTimer struct {
	Object      string             `json:"object"`
	AppliedHash object.AppliedHash `json:"receipt,string"`
	Since       time.Time          `json:"since"`
}

// Unready is why a cluster is not Ready. A suspension leaves it as it was, so that later waves can tell.
type Unready struct {
	Reason Reason `json:"reason"`
	// Objects names some of those that are refused or unhealthy.
	Objects []string `json:"objects,omitempty"`
}

// Unreadiness is the head's Unready, which older state has only in its status.
func (h Head) Unreadiness() Unready {
	if reason := h.Status.Reason; h.Unready.Reason == "" && (reason.Failed() || reason == Progressing) {
		return Unready{Reason: reason}
	}
	return h.Unready
}

// Salt goes into each digest of a cluster's objects, since they may hold Secrets.
type Salt []byte

// Digest identifies the manifests among some objects.
func (s Salt) Digest(objects []object.Object) string {
	// Each is summed on its own, so that their order does not matter.
	var sums []string
	for _, o := range objects {
		if !o.Generated {
			sums = append(sums, string(digestOf(o, s)))
		}
	}
	slices.Sort(sums)
	digest := sha256.New()
	for _, sum := range sums {
		digest.Write([]byte(sum))
	}
	return hex.EncodeToString(digest.Sum(nil)[:digestBytes])
}
