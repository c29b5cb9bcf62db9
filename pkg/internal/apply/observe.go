package apply

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// sighting is all that is remembered of a live object.
type sighting struct {
	name            types.NamespacedName
	uid             types.UID
	resourceVersion string
	// fingerprint covers the fields that Exclave manages, and their values.
	fingerprint Receipt
	gone        bool
	terminating bool
	managed     bool
	// handAdded is true when a person has set a field that Git does not.
	handAdded    bool
	ownsReplicas bool
	lastWriter   string
	// unhealthy says why; it is empty for a healthy object.
	unhealthy string
	// stalled is true when waiting will not make it healthy.
	stalled bool
}

// observe sums up a live object, and may change it while it does.
func observe(object *unstructured.Unstructured, ignore ignoreRules) *sighting {
	managers := managersOf(object)
	own := ownFields(managers)
	s := &sighting{
		name:            types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()},
		uid:             object.GetUID(),
		resourceVersion: object.GetResourceVersion(),
		terminating:     object.GetDeletionTimestamp() != nil,
		managed:         own != nil,
		ownsReplicas:    own.child("f:spec").child("f:replicas") != nil,
		lastWriter:      lastWriter(managers),
	}
	s.unhealthy, s.stalled = health(object)

	for _, path := range ignore.pathsFor(object) {
		path.remove(object.Object)
	}
	// The UID is a salt: receipts are stored where Secrets' values must not be guessable.
	digest := sha256.New()
	values := json.NewEncoder(digest)
	_, _ = io.WriteString(digest, string(s.uid))
	if isNode(object) {
		_ = values.Encode(takeOwnTaints(object))
	}
	own.leaves(object.Object, nil, func(f field) {
		_ = values.Encode(f.path)
		_ = values.Encode(withoutOthers(f, managers))
	})
	s.fingerprint = Receipt(binary.BigEndian.Uint64(digest.Sum(nil)) | 1)

	unstructured.RemoveNestedField(object.Object, "spec", "replicas")
	for _, m := range managers {
		if m.byHand() {
			m.fields.leaves(object.Object, nil, func(f field) { s.handAdded = s.handAdded || own.at(f.path) == nil })
		}
	}
	return s
}

// withoutOthers leaves out what others put in a map that Git states as empty.
func withoutOthers(f field, managers []manager) any {
	fields, ok := f.value.(map[string]any)
	if !ok {
		return f.value
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(name string, _ any) bool {
		return slices.ContainsFunc(managers, func(m manager) bool { return m.fields.at(f.path).child("f:"+name) != nil })
	})
	return fields
}

func health(object *unstructured.Unstructured) (why string, stalled bool) {
	result, err := kstatus.Compute(object)
	switch {
	case err != nil:
		return "its status cannot be read: " + err.Error(), false
	case result.Status == kstatus.CurrentStatus:
		return "", false
	case result.Message == "":
		return result.Status.String(), result.Status == kstatus.FailedStatus
	}
	return result.Message, result.Status == kstatus.FailedStatus
}
