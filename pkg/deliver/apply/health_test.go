package apply

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

func fromYAML(t testing.TB, text string) string {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	must.Succeed(t, err)
	return string(encoded)
}

func TestHealth(t *testing.T) {
	const job, pod, custom = "batch/v1, kind: Job", "v1, kind: Pod", "example.com/v1, kind: Database"
	for _, test := range []struct {
		kind, spec, status string
		want               health
	}{
		{job, "", "active: 1, startTime: '2024-01-01T00:00:00Z'", health{unhealthy: "it has not finished"}},
		{job, "", "conditions: [{type: Complete, status: 'True'}]", health{outcome: object.RunSucceeded}},
		{job, "", "conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]", health{unhealthy: "it failed: DeadlineExceeded", stalled: true, outcome: object.RunFailed}},
		{job, "suspend: true", "", health{unhealthy: "it has not finished"}},
		{pod, "restartPolicy: Never", "phase: Running, conditions: [{type: Ready, status: 'True'}]", health{unhealthy: "it has not finished"}},
		{pod, "restartPolicy: OnFailure", "phase: Succeeded", health{outcome: object.RunSucceeded}},
		{pod, "restartPolicy: Never", "phase: Failed", health{unhealthy: "it failed", stalled: true, outcome: object.RunFailed}},
		{pod, "restartPolicy: Always", "phase: Failed, message: evicted", health{unhealthy: "its status says Failed: evicted", stalled: true}},
		{"argoproj.io/v1alpha1, kind: Workflow", "", "phase: Running", health{unhealthy: "it has not finished"}},
		{"batch.volcano.sh/v1alpha1, kind: Job", "", "state: {phase: Completed}", health{outcome: object.RunSucceeded}},
		{custom, "", "", health{}},
		{custom, "", "phase: Running", health{}},
		{custom, "", "phase: Failed, message: no disk", health{unhealthy: "its status says Failed: no disk", stalled: true}},
		{custom, "", "state: error", health{unhealthy: "its status says error", stalled: true}},
		{custom, "", "phase: Provisioning", health{unhealthy: "its status says Provisioning"}},
		{custom, "", "conditions: [{type: Available, status: 'False', message: down}]", health{unhealthy: "Available is False: down"}},
		{"v1, kind: PersistentVolumeClaim", "storageClassName: late", "phase: Pending", health{unhealthy: "PVC is not Bound. phase: Pending", unusedClass: "late"}},
	} {
		obj := parse(t, fromYAML(t, fmt.Sprintf("{apiVersion: %s, metadata: {name: x}, spec: {%s}, status: {%s}}", test.kind, test.spec, test.status)))
		if got := healthOf(obj, nil); got != test.want {
			t.Errorf("%s {%s} {%s}: got %+v, want %+v", test.kind, test.spec, test.status, got, test.want)
		}
	}
}

func TestHealthOfWhatHasGone(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(*tracked)
		healthy bool
	}{
		"since the pass looked for drift": {func(*tracked) {}, false},
		"and counts as drift":             {func(t *tracked) { t.drift = "deleted" }, true},
		"while its App is paused":         {func(t *tracked) { t.app.Paused = true }, true},
		"and is a hook":                   {func(t *tracked) { t.order.Hook = true }, true},
	} {
		web := &tracked{Entry: object.Entry{Object: object.Object{APIVersion: "apps/v1", Kind: "Deployment"}, AppliedHash: 1}, app: &appState{}, access: accessGranted}
		test.edit(web)
		if got := web.healthAs(nil); (got == health{}) != test.healthy || got.stalled {
			t.Errorf("it has gone %s: got %+v", name, got)
		}
	}
}

func TestPodTrouble(t *testing.T) {
	for status, want := range map[string]string{
		"containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: hunter2}}}]": "pod p: container c is in CrashLoopBackOff: it exits with code 137 (OOMKilled)",
		"initContainerStatuses: [{name: i, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]":                                                    "pod p: container i is in ImagePullBackOff: no such image",
		"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no room}]":                                                                "pod p: Unschedulable: no room",
		"containerStatuses: [{name: c, state: {running: {}}}]":                                                                                                        "pod p: container c runs, and is not ready",
		"containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]":                                                                               "",
	} {
		var pod corev1.Pod
		must.Succeed(t, yaml.Unmarshal([]byte("{metadata: {name: p}, status: {"+status+"}}"), &pod))
		if got := troubleOf([]corev1.Pod{pod}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutcomeInEvents(t *testing.T) {
	for history, want := range map[string]object.AppliedHash{
		"":                               object.RunSucceeded,
		"1:SuccessfulCreate 1:Completed": object.RunSucceeded,
		"1:BackoffLimitExceeded 1:SuccessfulDelete":             object.RunFailed,
		"1:BackoffLimitExceeded 2:SuccessfulCreate 2:Completed": object.RunSucceeded,
		"1:Completed 2:DeadlineExceeded":                        object.RunFailed,
	} {
		var events []corev1.Event
		for i, word := range strings.Fields(history) {
			uid, reason, _ := strings.Cut(word, ":")
			events = append(events, corev1.Event{
				InvolvedObject: corev1.ObjectReference{UID: types.UID(uid)}, Reason: reason, LastTimestamp: metav1.NewTime(time.Unix(int64(i), 0)),
			})
		}
		if got := outcomeIn(events, false); got != want {
			t.Errorf("%q: got %v, want %v", history, got, want)
		}
	}
}
