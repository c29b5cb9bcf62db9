package copies

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mostWrites is how often one status of the host's is written at home. The second
// write mends a stray change. A third would be a fight with a controller there.
const mostWrites = 2

// report is what has been done about the latest status of a copy.
type report struct {
	copy types.UID
	// status is the copy's, and stored what home made of it: its schema may lack a field.
	status, stored any
	writes         int
	conceded       bool
}

// statusAction is what to do about the status of an object at home.
type statusAction string

const (
	leaveStatus statusAction = "leave"
	writeStatus statusAction = "write"
	// concedeStatus leaves the status to another writer at home, and says so.
	concedeStatus statusAction = "concede"
)

// about returns r if it is about the copy's present status, and otherwise a new report.
func (r report) about(host *unstructured.Unstructured) report {
	if status := host.Object["status"]; r.copy != host.GetUID() || !equality.Semantic.DeepEqual(r.status, status) {
		return report{copy: host.GetUID(), status: status, stored: status}
	}
	return r
}

// agrees is true when home shows the copy's status, or the copy has none.
func (r report) agrees(atHome any) bool {
	return r.status == nil || equality.Semantic.DeepEqual(r.stored, atHome)
}

// next is for a home that does not agree. An object with no pods has a copy in
// every host, so none insists. One with pods is spoken for by their host alone.
func (r report) next(m members) statusAction {
	switch {
	case m.onlyElsewhere(), r.conceded, r.writes > 0 && len(m.here) == 0:
		return leaveStatus
	case r.writes >= mostWrites:
		return concedeStatus
	}
	return writeStatus
}

func (c *Copier) bringStatusHome(ctx context.Context, k key, p pair) error {
	r := c.histories.get(k).report.about(p.host)
	defer c.histories.change(k, func(h *history) { h.report = r })
	if r.agrees(p.home.Object["status"]) {
		r.writes = max(r.writes, 1)
		return nil
	}
	switch r.next(c.membersOf(k.Kind, p.home)) {
	case leaveStatus:
		r.writes = max(r.writes, 1) // It is old news by the time that the pods have gone.
	case concedeStatus:
		r.conceded = true
		c.recorder.Eventf(p.home, corev1.EventTypeNormal, "StatusContested",
			"a controller at home writes this status too, so it may differ from that in %s; stop that controller to see the host's", c.config.Host.Name)
	case writeStatus:
		written, err := c.setStatus(ctx, k, p.home, r.status)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		r.stored = written.Object["status"]
		r.writes++
	}
	return nil
}

// setStatus replaces the status of an object at home, unless that has changed since it was read. A kind with
// no status subresource takes the same patch on the object, where admission lets a link change nothing else.
func (c *Copier) setStatus(ctx context.Context, k key, home *unstructured.Unstructured, status any) (*unstructured.Unstructured, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"replace", "/metadata/resourceVersion", home.GetResourceVersion()}, {"add", "/status", status}})
	if err != nil {
		return nil, err
	}
	written, err := c.originals(k).Patch(ctx, k.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	if apierrors.IsNotFound(err) {
		return c.originals(k).Patch(ctx, k.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	return written, err
}
