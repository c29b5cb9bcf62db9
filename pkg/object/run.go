package object

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
)

// A run is a manifest that runs to completion. It runs once for each text of it, so its applied hash
// has to outlive the object. A fingerprint is odd, which leaves these even numbers free.
const (
	// RunCreated is a run that is there, and has yet to be written whole.
	RunCreated AppliedHash = 2 * (iota + 1)
	RunSucceeded
	RunFailed
	// RunAbandoned is a run that was deleted before it ended.
	RunAbandoned
)

// Ended is true of a run that is over, however it went.
func (r AppliedHash) Ended() bool { return r == RunSucceeded || r == RunFailed || r == RunAbandoned }

// Run remembers that one text of a manifest has run, for as long as a revert may bring that text back.
type Run struct {
	Digest      string      `json:"digest"`
	AppliedHash AppliedHash `json:"receipt,string"`
}

func digestOf(o Object) string {
	sum := sha256.Sum256(o.JSON)
	return hex.EncodeToString(sum[:12])
}

// LastRun is the latest text of the entry to have begun running, if any has.
func (e Entry) LastRun() Run {
	if e.AppliedHash != 0 && e.RunsOnce() {
		return Run{digestOf(e.Object), e.AppliedHash}
	}
	return e.Ran
}

// after gives an entry whose text is new what is known of an earlier run of its object.
func (e Entry) after(ran Run) Entry {
	if ran != (Run{}) && ran.Digest == digestOf(e.Object) {
		e.AppliedHash = ran.AppliedHash
	} else if ran.AppliedHash.Ended() {
		// One that has not ended is about to be deleted, and would have to begin again.
		e.Ran = ran
	}
	return e
}

// RunsOnce reports whether an object is a manifest that runs to completion.
func (o Object) RunsOnce() bool {
	policy := ""
	if o.Kind == "Pod" {
		policy = gjson.GetBytes(o.JSON, "spec.restartPolicy").Str
	}
	return !o.Generated && o.Ref().IsRun(policy)
}

// IsRun is true of the kinds that run to completion. Only a Pod needs its restartPolicy.
func (r Ref) IsRun(restartPolicy string) bool {
	switch r.Kind {
	case "Pod":
		return r.Is("", "Pod") && (restartPolicy == string(corev1.RestartPolicyNever) || restartPolicy == string(corev1.RestartPolicyOnFailure))
	case "Job":
		return r.Is("batch", "Job") || r.Is("batch.volcano.sh", "Job")
	case "Workflow":
		return r.Is("argoproj.io", r.Kind)
	case "JobSet":
		return r.Is("jobset.x-k8s.io", r.Kind)
	case "PipelineRun", "TaskRun":
		return r.Is("tekton.dev", r.Kind)
	case "PyTorchJob", "TFJob", "MPIJob", "XGBoostJob":
		return r.Is("kubeflow.org", r.Kind)
	}
	return false
}
