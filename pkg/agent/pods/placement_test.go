package pods

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"
)

func TestAHostNodeFitsExactlyWhenThePodsTermsHold(t *testing.T) {
	base := onAggregate(t, "{}")
	value := rapid.SampledFrom([]string{"east", "west"})
	requirement := rapid.Custom(func(t *rapid.T) corev1.NodeSelectorRequirement {
		r := corev1.NodeSelectorRequirement{
			Key:      rapid.SampledFrom([]string{"region", "disk", "zone"}).Draw(t, "key"),
			Operator: rapid.SampledFrom([]corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}).Draw(t, "operator"),
		}
		if r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpNotIn {
			r.Values = []string{value.Draw(t, "value")}
		}
		return r
	})
	rapid.Check(t, func(t *rapid.T) {
		in, selector := base, &corev1.NodeSelector{}
		for _, all := range rapid.SliceOfN(rapid.SliceOfN(requirement, 1, 3), 1, 3).Draw(t, "terms") {
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: all})
		}
		labels := rapid.MapOf(rapid.SampledFrom([]string{"region", "disk", "zone"}), value)
		in.Home = base.Home.DeepCopy()
		in.Home.Spec.NodeSelector = labels.Draw(t, "nodeSelector")
		in.Home.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
		hostNode := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels.Draw(t, "node")}}
		// The pod sees the host node's labels under the virtual node's own.
		seen := hostNode.DeepCopy()
		maps.Copy(seen.Labels, in.Node.Labels)
		want, _ := nodeaffinity.GetRequiredNodeAffinity(in.Home).Match(seen)
		got := false
		if host, err := Translate(in); err == nil {
			got, _ = nodeaffinity.GetRequiredNodeAffinity(host).Match(hostNode)
		}
		if got != want {
			t.Fatalf("the host node fits: %v, want %v", got, want)
		}
	})
}

func TestALabelIsJudgedWhereItCameFrom(t *testing.T) {
	in := onAggregate(t, "spec: {nodeSelector: {by-hand: x, shared: x}}")
	in.Node.Labels["by-hand"], in.Node.Labels["shared"] = "x", "x"
	in.Node.Annotations = map[string]string{"exclave.dev/shared-labels": `{"shared":"x"}`}
	required, _ := bound(in)
	same(t, "the host's terms", terms{labelTerm(map[string]string{"shared": "x"})}, required)
}

func TestAPodThatHasStartedOutlastsItsNodesLabels(t *testing.T) {
	in := onAggregate(t, "spec: {nodeSelector: {policy.exclave.dev/gone: 'true'}}")
	_, err := Translate(in)
	refused(t, err, "NoMatchingNode", "east")
	in.Home.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main"}}
	translated(t, in)
}

func TestTheHostsSchedulerKeepsOffCordonedNodes(t *testing.T) {
	in := input(t, "{mode: Aggregate}", "", "{}")
	in.cordoned = []string{"exclave-east"}
	_, err := Translate(in)
	refused(t, err, "NoMatchingNode", "kubectl uncordon exclave-east")

	in = input(t, "{mode: Pool, pools: [{name: a, selector: {}}, {name: b, selector: {}}, {name: c, selector: {}}]}", "", "{}")
	in.cordoned = []string{"exclave-east-a"}
	same(t, "of pools that overlap", "exclave-east-b", chooseNode(in, &corev1.Node{}))
	in.Home.Spec.NodeSelector = map[string]string{"exclave.dev/pool": "c"}
	same(t, "for a pod that names one", "exclave-east-c", chooseNode(in, &corev1.Node{}))
}

func TestTheHostGetsThePodsOwnScheduler(t *testing.T) {
	for atHome, want := range map[string]string{"exclave-host": "default-scheduler", "exclave-host.volcano": "volcano", "volcano": "volcano"} {
		same(t, atHome, want, translated(t, input(t, "{mode: Aggregate}", "", "spec: {schedulerName: "+atHome+"}")).Spec.SchedulerName)
	}
}
