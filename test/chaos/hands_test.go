package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

const (
	// handValue is what somebody else writes over a value. No commit has it.
	handValue = "by hand"
	// These are field managers. What a person adds is drift, and what a controller adds is not.
	person, controller = "kubectl-edit", "some-operator"
)

// editManifest spoils an object that is in every good commit.
func editManifest(w *world, s step) (string, func()) {
	return w.spoilByHand(faults.Pick(s.dice, lastingManifests(s.cluster)...), s.dice), nil
}

func dataField(kind string) string {
	return map[string]string{configMap: "data", secret: "stringData"}[kind]
}

func newValue(kind string) string {
	return fmt.Sprintf(`{%q: {"value": %q}}`, dataField(kind), handValue)
}

func (w *world) spoilByHand(target id, dice *rand.Rand) string {
	switch dice.IntN(5) {
	case 0:
		return w.deleteByHand(target)
	case 1:
		return w.patchAs(person, target, fmt.Sprintf(`{%q: {"added": %q}}`, dataField(target.kind), handValue))
	case 2:
		return w.patchAs(person, target, fmt.Sprintf(`{"metadata": {"labels": {%q: null}}}`, fleetLabel))
	case 3:
		return w.patchAs(controller, target, newValue(target.kind))
	}
	return w.patchAs(person, target, newValue(target.kind))
}

// editHost deletes a running pod, a copy of a Secret, or one of a link's rights.
func editHost(w *world, s step) (string, func()) {
	kind := faults.Pick(s.dice, pod, pod, secret, "RoleBinding")
	var found []id
	for at, object := range w.history.now() {
		ofLink := object.GetLabels()[linkLabel] != "" && !isBystander(object)
		if at.cluster != home && at.kind == kind && at.namespace != system && ofLink && !stays(at) && object.GetDeletionTimestamp() == nil {
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return "", nil
	}
	slices.SortFunc(found, id.compare)
	return w.deleteByHand(faults.Pick(s.dice, found...)), nil
}

// request gives up on an API server that is still starting.
func (w *world) request() (context.Context, context.CancelFunc) {
	return context.WithTimeout(w.Context(), 3*time.Second)
}

// patchAs returns once the history has the change, so that no check can miss it.
func (w *world) patchAs(manager string, at id, patch string) string {
	ctx, cancel := w.request()
	defer cancel()
	object := w.history.copyOf(at)
	if object == nil || w.lab.Cluster(at.cluster).Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(manager)) != nil {
		return ""
	}
	lab.Eventually(w, "etcd's watch to show an edit", func() error { return podtest.Want(w.history.hasSeen(object), "it does not") })
	return fmt.Sprintf("%s gets %s from %s", at, patch, manager)
}

// deleteByHand tells the judge, to whom every other deletion is Exclave's.
func (w *world) deleteByHand(at id) string {
	ctx, cancel := w.request()
	defer cancel()
	object := w.history.copyOf(at)
	if object == nil {
		return ""
	}
	err := w.lab.Cluster(at.cluster).Client.Delete(ctx, object, client.Preconditions(*metav1.NewUIDPreconditions(string(object.GetUID()))))
	if !utilnet.IsConnectionRefused(err) {
		w.judge.excuses.deletedByHand(object.GetUID())
	}
	if err != nil {
		return ""
	}
	return at.String() + " is deleted"
}
