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
)

// handValue is what a person writes over a value. No commit has it.
const handValue = "by hand"

// editManifest spoils an object that is in every good commit.
func editManifest(w *world, s step) (string, func()) {
	return w.spoilByHand(pick(s.dice, lastingManifests(s.cluster)...), s.dice), nil
}

func dataField(at id) string {
	return map[string]string{configMap: "data", secret: "stringData"}[at.kind]
}

func (w *world) spoilByHand(target id, dice *rand.Rand) string {
	data := dataField(target)
	switch dice.IntN(4) {
	case 0:
		return w.deleteByHand(target)
	case 1:
		return w.patchByHand(target, fmt.Sprintf(`{%q: {"added": %q}}`, data, handValue))
	case 2:
		return w.patchByHand(target, fmt.Sprintf(`{"metadata": {"labels": {%q: null}}}`, fleetLabel))
	}
	return w.patchByHand(target, fmt.Sprintf(`{%q: {"value": %q}}`, data, handValue))
}

// editHost deletes a running pod, a copy of a Secret, or one of a link's rights.
func editHost(w *world, s step) (string, func()) {
	kind := pick(s.dice, pod, pod, secret, "RoleBinding")
	var found []id
	for at, object := range w.history.now() {
		ofLink := object.GetLabels()[linkLabel] != "" && object.GetAnnotations()[bystander] == ""
		if at.cluster != home && at.kind == kind && at.namespace != system && ofLink && !stays(at) && object.GetDeletionTimestamp() == nil {
			found = append(found, at)
		}
	}
	if len(found) == 0 {
		return "", nil
	}
	slices.SortFunc(found, id.compare)
	return w.deleteByHand(pick(s.dice, found...)), nil
}

// request gives up on an API server that is still starting.
func (w *world) request() (context.Context, context.CancelFunc) {
	return context.WithTimeout(w.Context(), 3*time.Second)
}

func (w *world) patchByHand(at id, patch string) string {
	ctx, cancel := w.request()
	defer cancel()
	object := w.history.copyOf(at)
	if object == nil || w.lab.Cluster(at.cluster).Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("kubectl-edit")) != nil {
		return ""
	}
	return fmt.Sprintf("%s gets %s", at, patch)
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
