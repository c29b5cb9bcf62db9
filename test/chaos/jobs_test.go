package chaos

import (
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
)

// Both Jobs are in every good commit. No commit changes setup, and some change migrate.
const setup, migrate = "setup", "migrate"

func jobSpec(value string) string {
	return fmt.Sprintf(`spec:
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1", args: [%q]}]}}
`, value)
}

// content is one text of an object.
type content struct {
	id
	value string
}

// completions holds the contents that have run to their end.
type completions struct {
	mu   sync.Mutex
	done map[content]bool
}

func (c *completions) add(of content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done[of] = true
}

// missing finds the Jobs of a commit that have not run.
func (c *completions) missing(head commit) (found faults.Violations) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for at, value := range head.values {
		if at.kind == job && !c.done[content{at, value}] {
			found.Add(jobsRunOnce, "%s has not run %s", at, value)
		}
	}
	return found
}

// actAsJobController finishes a Job at the first look, and at the next does what its TTL asks.
func (w *world) actAsJobController(at id, j *batchv1.Job) {
	ctx, cancel := w.request()
	defer cancel()
	c := w.lab.Cluster(at.cluster).Client
	switch {
	case going(j):
		// It has no pods for the garbage collector to wait for.
		j.Finalizers = nil
		_ = c.Update(ctx, j)
	case j.Status.CompletionTime == nil:
		now := metav1.Now()
		j.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		_ = c.Status().Update(ctx, j)
	default:
		w.completions.add(content{at, valueOf(j)})
		if j.Spec.TTLSecondsAfterFinished != nil {
			w.judge.excuses.deletedByHand(j.UID)
			_ = c.Delete(ctx, j, client.Preconditions{UID: &j.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
	}
}

// actAsStatefulSetController has little to do, as the set has no replicas.
func (w *world) actAsStatefulSetController(c *lab.Cluster, set *appsv1.StatefulSet) {
	if set.Status.ObservedGeneration == set.Generation {
		return
	}
	ctx, cancel := w.request()
	defer cancel()
	set.Status.ObservedGeneration = set.Generation
	_ = c.Client.Status().Update(ctx, set)
}

// jobs lets a Job be made again only if its cluster has since taken a commit with another text of it.
func (j *judge) jobs(c change) {
	inForce := j.pushes[j.reached[stateID(c.cluster)]]
	for at, value := range j.lastRun {
		if at.cluster == c.cluster && inForce.values[at] != value {
			delete(j.lastRun, at)
		}
	}
	if c.kind != job || c.old != nil {
		return
	}
	j.tally.Add("(Jobs that ran)")
	switch value := valueOf(c.now); {
	case j.excuses.late(c) && (j.lastRun[c.id] == value || inForce.values[c.id] != value):
		j.tally.Add("(Jobs that a cut delivered late)")
	case j.lastRun[c.id] == value:
		j.accuse(jobsRunOnce, c, "ran "+value+" again, under "+inForce.String())
	default:
		j.lastRun[c.id] = value
	}
}
