package gpus_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// stockOut runs two Jobs that may not fail once, and that prefer a pool which gets no node.
func (w *world) stockOut(t *testing.T) {
	run := func(name string) {
		Create(t, w.home, fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {namespace: burst, name: %s},"+
			" spec: {backoffLimit: 0, parallelism: 2, completions: 2, template: {spec: {%s}}}}", name, trainer("a100", 2)))
		job := Await(t, w.home, "burst", name, func(job *batchv1.Job) error {
			return Want(job.Status.Ready != nil && *job.Status.Ready == 2 || job.Status.Failed > 0, "its status is %+v", job.Status)
		})
		pods := Pods(t, w.home, "burst", batchv1.JobNameLabel+"="+name)
		if job.Status.Failed > 0 || len(pods) != 2 || pods[0].Spec.NodeName != "exclave-reserved" || pods[1].Spec.NodeName != "exclave-reserved" {
			t.Errorf("%s has %d pods, the first on %q, and the status %+v", name, len(pods), pods[0].Spec.NodeName, job.Status)
		}
	}
	triedInSpot := func(job string) int {
		return len(w.spot.Audit(t, time.Time{}).To("pods").Where(func(r lab.Request) bool {
			return r.Verb == "create" && r.Code < 300 && strings.HasPrefix(r.Name, job+"-")
		}))
	}

	AwaitSteering(t, w.home, "burst")
	run("early")
	if tried := triedInSpot("early"); tried != 2 {
		t.Errorf("the preferred host got %d pods", tried)
	}
	Await(t, w.home, "", outOfStock, func(node *corev1.Node) error {
		room, _ := contract.RoomOf(node)
		return errors.Join(offers(0)(node), Want(!room.StockOutUntil.IsZero(), "its room is %s", room))
	})
	run("late")
	if tried := triedInSpot("late"); tried > 0 {
		t.Errorf("a pool that has just failed to grow got %d more pods", tried)
	}
}
