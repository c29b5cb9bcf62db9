package apply

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Rules is what the caller knows about particular objects, and the applier does not.
type Rules interface {
	// CheckTakeover is asked before a generated object is written that Exclave may not have made.
	CheckTakeover(ctx context.Context, client *kube.Client, ref object.Ref) error
	// CheckDeletion is asked before each pruning, under every mode. An error that wraps ErrInUse is no failure.
	CheckDeletion(ctx context.Context, client *kube.Client, ref object.Ref) error
	// SharedFields returns the zero value for most kinds.
	SharedFields(kind schema.GroupKind) SharedFields
}

// ErrInUse puts off a deletion that would take other things with it. It ends a sentence that names them.
var ErrInUse = errors.New("it goes when they have")

// SharedFields is the fields of a kind that Exclave shares with others in a way that managedFields cannot express.
type SharedFields struct {
	// Merge adds the others' part to a body that is about to be applied. live is nil for a new object.
	Merge func(body, live *unstructured.Unstructured) error
	// TakeOwn removes the fields from a live object, and returns Exclave's part, for the fingerprint.
	TakeOwn func(live *unstructured.Unstructured) any
	// SetByHand names the fields of spec that people may set without causing drift.
	SetByHand []string
}
