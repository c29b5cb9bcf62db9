package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func TestAnAutoscalerEvictsWhatItWouldAtHome(t *testing.T) {
	const scratch = "volumes: [{name: scratch, emptyDir: {}}]"
	for _, c := range []struct{ owner, annotations, spec, want string }{
		{"ReplicaSet", "", "", "true"},
		{"ReplicaSet", safeToEvict + ": 'false'", "", "false"},
		{"StatefulSet", "", scratch, ""},
		{"StatefulSet", safeToEvictVolumes + ": scratch", scratch, "true"},
		{"Workflow", "", "", ""},
		{"Workflow", safeToEvict + ": 'true'", "", "true"},
	} {
		in := onAggregate(t, "{metadata: {ownerReferences: [{kind: "+c.owner+", controller: true}], annotations: {"+c.annotations+"}}, spec: {"+c.spec+"}}")
		same(t, c.owner+" "+c.annotations+c.spec, c.want, translated(t, in).Annotations[safeToEvict])
	}
}

func TestAPodThatTheHostIsEvictingIsNotReady(t *testing.T) {
	in := onAggregate(t, "{}")
	host := parse[corev1.Pod](t, `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {conditions: [{type: Ready, status: "True"}]}}`)
	status := mergeStatus(in.Link, in.Home, host, metav1.Time{})
	same(t, "Ready", corev1.ConditionFalse, contract.PodCondition(&status, corev1.PodReady).Status)
}

func TestOnlyTheIDsThatHomeAssignedAreCleared(t *testing.T) {
	const assigned = `
securityContext: {fsGroup: 1000650000, supplementalGroups: [1000650001, 44], seLinuxOptions: {level: "s0:c26,c0"}}
initContainers: [{name: init, securityContext: {runAsUser: 1000659999, seLinuxOptions: {type: own_t, level: "s0:c26,c0"}}}]
containers: [{name: main, securityContext: {runAsUser: 1000660000, seLinuxOptions: {level: "s0:c1,c2"}}}]`
	home := map[string]string{uidRangeAnnotation: "1000650000/10000", groupsAnnotation: "7/1,1000650000-1000650001", levelAnnotation: "s0:c26,c0"}
	spec := parse[corev1.PodSpec](t, assigned)
	clearAssignedIDs(spec, home, nil)
	same(t, "in a host that assigns none", parse[corev1.PodSpec](t, assigned), spec)
	clearAssignedIDs(spec, home, map[string]string{uidRangeAnnotation: "1000900000/10000"})
	same(t, "in one that does", parse[corev1.PodSpec](t, `
securityContext: {supplementalGroups: [44]}
initContainers: [{name: init, securityContext: {runAsNonRoot: true, seLinuxOptions: {type: own_t}}}]
containers: [{name: main, securityContext: {runAsUser: 1000660000, seLinuxOptions: {level: "s0:c1,c2"}}}]`), spec)
}
