package copies

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/must"
)

func TestWhoWritesAStatus(t *testing.T) {
	here := members{here: []*corev1.Pod{{}}}
	for name, tc := range map[string]struct {
		report  report
		members members
		want    statusAction
	}{
		"a new status":                     {report{}, here, writeStatus},
		"a new status, with no pods":       {report{}, members{}, writeStatus},
		"with its pods in another host":    {report{}, members{elsewhere: true}, leaveStatus},
		"changed at home":                  {report{writes: 1}, here, writeStatus},
		"changed by another host, no pods": {report{writes: 1}, members{}, leaveStatus},
		"changed at home again":            {report{writes: 2}, here, concedeStatus},
		"and again":                        {report{writes: 2, conceded: true}, here, leaveStatus},
	} {
		if got := tc.report.next(tc.members); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

func TestUnjudged(t *testing.T) {
	for text, want := range map[string]bool{
		"{metadata: {generation: 1}}":                                                                   true,
		"{metadata: {generation: 2}, status: {}}":                                                       true,
		"{metadata: {generation: 1}, status: {phase: Pending}}":                                         true,
		"{metadata: {generation: 2}, status: {phase: Pending}}":                                         false,
		"{metadata: {generation: 1, managedFields: [{subresource: status}]}, status: {phase: Pending}}": false,
		"{metadata: {generation: 1}, status: {phase: Running}}":                                         false,
	} {
		encoded, err := yaml.YAMLToJSON([]byte("{kind: PodGroup, " + text[1:]))
		must.Succeed(t, err)
		group := &unstructured.Unstructured{}
		must.Succeed(t, group.UnmarshalJSON(encoded))
		if unjudged(group) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestGroupsOfAPod(t *testing.T) {
	candidates := []*metav1.PartialObjectMetadata{
		{ObjectMeta: metav1.ObjectMeta{Name: "owned", UID: "1", OwnerReferences: []metav1.OwnerReference{{UID: "job"}}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "other", UID: "2"}},
	}
	for metadata, want := range map[string][]string{
		"{}": nil,
		"{annotations: {scheduling.k8s.io/group-name: later}, labels: {app: other}, ownerReferences: [{uid: job}]}": {"later"},
		"{labels: {scheduling.x-k8s.io/pod-group: other}}":                                                          {"other"},
		"{annotations: {scheduling.k8s.io/group-name: ../other}}":                                                   nil,
		"{annotations: {pod-group-name: other}}":                                                                    {"other"},
		"{ownerReferences: [{uid: job}]}":                                                                           {"owned"},
	} {
		pod := &corev1.Pod{}
		must.Succeed(t, yaml.UnmarshalStrict([]byte(metadata), &pod.ObjectMeta))
		var got []string
		for _, k := range groupsOf(pod, kind{Name: "PodGroup"}, candidates) {
			got = append(got, k.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", metadata, got, want)
		}
	}
}
