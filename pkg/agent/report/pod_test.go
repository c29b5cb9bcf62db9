package report

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/must"
)

// parse takes what a pod's metadata, spec and status hold.
func parse(t *testing.T, metadata, spec, status string) Pod {
	t.Helper()
	var pod corev1.Pod
	must.Succeed(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {namespace: ml, uid: u, %s}, spec: {%s}, status: {%s}}", metadata, spec, status), &pod))
	return PodOf(&pod)
}

const (
	bound   = "nodeName: exclave-east, "
	steered = "tolerations: [{key: exclave.dev/virtual}], "
	gate    = "schedulingGates: [{name: exclave.dev/placer}], "
	placed  = "labels: {exclave.dev/placed-by: train}"
	wasMade = "conditions: [{type: exclave.dev/Offloaded, status: 'True'}], "
	noPlace = "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no node}]"
)

func heldUp(reason, message string) string {
	return fmt.Sprintf("conditions: [{type: exclave.dev/Offloaded, status: 'False', reason: %s, message: %q}]", reason, message)
}

func sent(link, state string) string {
	return fmt.Sprintf(`labels: {exclave.dev/placed-by: train, exclave.dev/sent-to: %s}, annotations: {exclave.dev/assignment: '{"pod": "u", "state": %q, "node": "n"}'}`, link, state)
}

func TestWhyAPodWaits(t *testing.T) {
	for name, c := range map[string]struct {
		metadata, spec, status string
		want, says             string
		inHost                 bool
	}{
		"it runs":                {"", bound, wasMade + "phase: Running", "Running ", "", true},
		"it crashes":             {"", bound, wasMade + "phase: Running, containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]", "Running CrashLoopBackOff", "logs --previous", true},
		"it has failed":          {"", bound, "phase: Failed, reason: HostClosed, message: east is Draining", "Finished HostClosed", "east is Draining", false},
		"it is new":              {"", bound, "", "Waiting Starting", "not been made", false},
		"its containers come":    {"", bound, wasMade + "containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]", "Waiting Starting", "describe pod", true},
		"it has no image":        {"", bound, wasMade + "initContainerStatuses: [{name: init, state: {waiting: {reason: ErrImagePull, message: denied}}}]", "Waiting ErrImagePull", "container init: denied => correct the image", true},
		"the agent refuses it":   {"", bound, heldUp("OverQuota", "it asks for 9; wait; or raise the quota"), "Waiting OverQuota", "it asks for 9 => wait; or raise the quota", false},
		"the host refuses it":    {"", bound, heldUp("RefusedByHost", "no"), "Waiting RefusedByHost", "no => change the pod", false},
		"the host is full":       {"", bound, wasMade + "reason: Unschedulable, message: 'in east: full'", "Waiting Unschedulable", "in east: full => wait for room", true},
		"home cannot place it":   {"", steered, noPlace, "Unplaced Unschedulable", "at home: no node => ask for less", false},
		"it has no scheduler":    {"", steered + "schedulerName: volcano", "", "Unplaced NotScheduled", "check that volcano runs", false},
		"a queue gates it":       {placed, steered + "schedulingGates: [{name: exclave.dev/placer}, {name: queue}]", "", "Unplaced SchedulingGated", "gate queue", false},
		"the placer is to come":  {placed, steered + gate, "", "Unplaced Placing", "no host has been chosen", false},
		"no host has room":       {placed, steered + gate, heldUp("NoRoom", "all are full; add a host"), "Unplaced NoRoom", "all are full => add a host", false},
		"it has been sent":       {sent("hq-to-east", "Sent"), steered + gate, "", "Waiting Starting", "not been made", false},
		"it is on trial":         {sent("hq-to-east", "Sent"), steered + gate, heldUp(WaitingInHost, "east must grow; wait"), "Waiting WaitingInHost", "east must grow => wait", true},
		"it is being recalled":   {sent("hq-to-east", "Recalled"), steered + gate, "", "Unplaced Placing", "", false},
		"the host is to bind it": {"", steered + "schedulerName: exclave-host", wasMade + "reason: Unschedulable", "Waiting Unschedulable", "", true},
	} {
		p := parse(t, c.metadata, c.spec, c.status)
		if got := fmt.Sprint(p.State, " ", p.Reason); got != c.want || p.InHost != c.inHost || !strings.Contains(p.Message+" => "+p.Advice, c.says) {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestWhosePodItIs(t *testing.T) {
	scope := Scope{ID: "hq-to-east", Host: "east", Nodes: []string{"exclave-east"}, Namespaces: []string{"ml"}, Policies: []string{"train"}}
	asksFor := func(policy string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: policy.exclave.dev/" + policy + ", operator: Exists}]}]}}}, "
	}
	for name, c := range map[string]struct {
		metadata, spec, status string
		want                   bool
	}{
		"on its node":                   {"", bound, "", true},
		"on a node at home":             {"labels: {exclave.dev/served-by: hq-to-east}", steered + "nodeName: hq-1", "", false},
		"of no policy":                  {"", "", noPlace, false},
		"of its policy":                 {"", steered + asksFor("train"), "", true},
		"of another link's policy":      {"", steered + asksFor("serve"), "", false},
		"that asks for another host":    {"", steered + asksFor("train") + "nodeSelector: {exclave.dev/host: west}", "", false},
		"that the placer holds":         {placed, steered + gate, "", true},
		"sent here":                     {sent("hq-to-east", "Sent"), steered, "", true},
		"sent elsewhere":                {sent("hq-to-west", "Sent"), steered, "", false},
		"recalled from elsewhere":       {sent("hq-to-west", "Recalled"), steered, "", true},
		"that only another link serves": {"labels: {exclave.dev/served-by: hq-to-west}", steered, "", false},
		"copied from a pod in west":     {"annotations: {exclave.dev/host: west}", steered, "", true},
		"made in west, and not bound":   {"annotations: {exclave.dev/host: west}", steered, wasMade, false},
	} {
		if got := scope.Has(parse(t, c.metadata, c.spec, c.status)); got != c.want {
			t.Errorf("a pod %s: %t", name, got)
		}
	}
}
