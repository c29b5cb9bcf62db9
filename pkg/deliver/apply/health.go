package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	celhealth "github.com/exclave-dev/exclave/pkg/object/health"
)

// health is what a live object's own status says.
type health struct {
	// unhealthy says why; it is empty for a healthy object.
	unhealthy string
	// stalled is true when waiting will not make it healthy.
	stalled bool
	// outcome is RunSucceeded or RunFailed once a run has ended.
	outcome object.AppliedHash
	// unusedClass is the class of a claim that is Pending, and that no pod has asked for.
	unusedClass string
	// provisioning is true when such a claim has been handed to a provisioner all the same.
	provisioning bool
}

// healthOf is kstatus's verdict, except where that calls a thing Current which has not finished or has failed.
func healthOf(obj *unstructured.Unstructured, own *fieldpath.Set) health {
	ref := object.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind()}
	spec, status := asMap(obj.Object["spec"]), asMap(obj.Object["status"])
	if policy, _ := spec["restartPolicy"].(string); ref.IsRun(policy) {
		h := runHealth(status)
		if h.outcome == 0 && spec["suspend"] == true && covers(own, pathOf("spec", "suspend")) {
			// Git does not want it to run yet.
			return health{}
		}
		return h
	}
	result, err := kstatus.Compute(obj)
	if err != nil {
		return health{unhealthy: "its status cannot be read: " + err.Error()}
	}
	if result.Status == kstatus.CurrentStatus {
		return reportedHealth(status, isCustom(ref))
	}
	h := health{unhealthy: cmp.Or(result.Message, result.Status.String()), stalled: result.Status == kstatus.FailedStatus}
	if refused := conditionOf(status, "ReplicaFailure"); refused.status == "True" {
		h.unhealthy = "its pods cannot be created: " + refused.message
	}
	if ref.Is("", "PersistentVolumeClaim") && status["phase"] == "Pending" && spec["volumeName"] == nil &&
		obj.GetAnnotations()["volume.kubernetes.io/selected-node"] == "" && obj.GetDeletionTimestamp() == nil {
		h.unusedClass, _ = spec["storageClassName"].(string)
		h.provisioning = obj.GetAnnotations()["volume.kubernetes.io/storage-provisioner"] != ""
	}
	return h
}

// healthCheck is an App's own judge of a kind's health, in place of healthOf.
type healthCheck struct {
	source   fleet.HealthCheck
	compiled *celhealth.Check
	err      error
}

func compileCheck(source fleet.HealthCheck) *healthCheck {
	compiled, err := celhealth.New(celhealth.Expressions{Current: source.Current, Failed: source.Failed, InProgress: source.InProgress})
	return &healthCheck{source: source, compiled: compiled, err: err}
}

// healthOf keeps a run's outcome, which says whether it may run again.
func (c *healthCheck) healthOf(obj *unstructured.Unstructured, outcome object.AppliedHash) health {
	if c.err != nil {
		return health{unhealthy: "its health check does not compile: " + c.err.Error(), stalled: true, outcome: outcome}
	}
	result := c.compiled.Evaluate(obj)
	return health{unhealthy: result.Reason, stalled: result.State == celhealth.Failed, outcome: outcome}
}

// reportedHealth reads the phases and conditions that operators use in place of those that kstatus knows.
func reportedHealth(status map[string]any, custom bool) health {
	phase := phaseOf(status)
	word := strings.ToLower(phase)
	if isFailure(word) {
		return health{unhealthy: withMessage("its status says "+phase, status["message"]), stalled: true}
	}
	if !custom {
		return health{}
	}
	if failed := conditionOf(status, "Failed"); failed.status == "True" {
		return health{unhealthy: withMessage("it has failed", failed.message), stalled: true}
	}
	if slices.Contains([]string{"pending", "progressing", "provisioning", "creating", "initializing", "installing", "degraded"}, word) {
		return health{unhealthy: withMessage("its status says "+phase, status["message"])}
	}
	for _, bad := range []struct{ kind, status string }{{"Degraded", "True"}, {"Available", "False"}, {"Healthy", "False"}} {
		if c := conditionOf(status, bad.kind); c.status == bad.status {
			return health{unhealthy: withMessage(bad.kind+" is "+bad.status, c.message)}
		}
	}
	return health{}
}

func runHealth(status map[string]any) health {
	phase := strings.ToLower(phaseOf(status))
	failed, succeeded := conditionOf(status, "Failed"), conditionOf(status, "Succeeded")
	switch {
	case failed.status == "True":
		return health{unhealthy: withMessage("it failed", cmp.Or(failed.message, failed.reason)), stalled: true, outcome: object.RunFailed}
	case succeeded.status == "False":
		return health{unhealthy: withMessage("it failed", succeeded.message), stalled: true, outcome: object.RunFailed}
	case isFailure(phase), phase == "aborted", phase == "terminated":
		return health{unhealthy: withMessage("it failed", status["message"]), stalled: true, outcome: object.RunFailed}
	case phase == "succeeded", phase == "completed", succeeded.status == "True",
		conditionOf(status, "Complete").status == "True", conditionOf(status, "Completed").status == "True":
		return health{outcome: object.RunSucceeded}
	}
	return health{unhealthy: "it has not finished"}
}

func isFailure(phase string) bool {
	return strings.HasPrefix(phase, "failed") || strings.HasSuffix(phase, "failed") || slices.Contains([]string{"failure", "error", "errored"}, phase)
}

func phaseOf(status map[string]any) string {
	for _, value := range []any{status["phase"], status["state"], asMap(status["state"])["phase"]} {
		if phase, ok := value.(string); ok {
			return phase
		}
	}
	return ""
}

type condition struct{ status, reason, message string }

func conditionOf(status map[string]any, kind string) condition {
	for _, item := range asList(status["conditions"]) {
		if fields := asMap(item); fields["type"] == kind {
			text := func(key string) string { s, _ := fields[key].(string); return s }
			return condition{text("status"), text("reason"), text("message")}
		}
	}
	return condition{}
}

func withMessage(text string, message any) string {
	if message == nil || message == "" {
		return text
	}
	return fmt.Sprint(text, ": ", message)
}

// isCustom is true of a kind that an operator, rather than Kubernetes, acts on.
func isCustom(r object.Ref) bool {
	group := r.GVK().Group
	return strings.Contains(group, ".") && !slices.Contains([]string{
		"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery", "events",
		"flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage",
	}, strings.TrimSuffix(group, ".k8s.io"))
}
