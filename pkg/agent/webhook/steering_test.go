package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/agent/webhook"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

func TestAdmission(t *testing.T) {
	l := lab.Start(t, lab.Options{NoBinary: true, Clusters: []lab.Spec{
		{Name: "webhook"},
		{Name: "policy", Scheduler: true, APIServerFlags: lab.MutatingPolicyFlags()},
	}})
	webhook, policy := l.Cluster("webhook"), l.Cluster("policy")
	// Where Kubernetes is too old for policies, the webhook does their part too.
	form, serveInstead := "Policy", func(*testing.T) (stop func()) { return func() {} }
	if lab.MutatingPolicyFlags() == nil {
		form, serveInstead = "Webhook", func(t *testing.T) func() { return serve(t, policy, "home-to-east") }
	}
	both := func(t *testing.T, fleet string) (nodes []corev1.Node) {
		deploy(t, webhook, fleet)
		return deploy(t, policy, fleet+fmt.Sprintf("clusters: home: spec: admission: %q", form))
	}

	nodes := steeringNodes(both(t, steeringFleet+sharingPolicies))
	stop, stopInstead := serve(t, webhook, "home-to-east"), serveInstead(t)
	for _, c := range l.Clusters {
		for _, namespace := range []string{"other", "either", "prefer", "east", "jobs", "named", "team-new", "kuba-x", "kube-system", tooLong} {
			must.Succeed(t, c.CreateNamespace(t.Context(), namespace))
		}
		// Policies come into force one by one.
		lab.Eventually(t, c.Name+" steers", func() error {
			for _, namespace := range []string{"other", "either", "prefer", "east", "jobs", "team-new"} {
				pod := template(t, namespace, "labels: {kind: step, team: a, size: s}", "tolerations: [{operator: Exists}]")
				if got, err := admit(t.Context(), c, pod, false); err != nil || got.Spec.Affinity == nil || namespace != "other" && len(got.Spec.Tolerations) == 1 {
					return errors.Join(errors.New("not in "+namespace), err)
				}
			}
			return nil
		})
	}

	t.Run("BothFormsAgree", func(t *testing.T) {
		for _, tc := range cases {
			t.Run(tc.name, func(t *testing.T) {
				got := admitInBoth(t, l, template(t, tc.namespace, tc.metadata, tc.spec), tc.daemonSet)
				want := outcome{tc.nodes, tc.cut, tc.together, tc.served, tc.prefersHome}
				if diff := cmp.Diff(want, outcomeOf(t, got, nodes)); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
				if diff := cmp.Diff(got, admitInBoth(t, l, got, tc.daemonSet)); diff != "" {
					t.Errorf("steering it again changed it:\n%s", diff)
				}
			})
		}
	})

	t.Run("SharedNamespace", func(t *testing.T) { sharedNamespace(t, l) })
	t.Run("HandsToPlacer", func(t *testing.T) { handsToPlacer(t, l) })

	t.Run("RealScheduler", func(t *testing.T) { realScheduler(t, policy) })

	t.Run("WebhookDown", func(t *testing.T) { webhookDown(t, webhook, stop) })

	stopInstead()
	t.Run("ReplicasAtHome", func(t *testing.T) { replicasAtHome(t, policy) })

	t.Run("NewRulesForSchedulingInTheHost", func(t *testing.T) {
		serve(t, webhook, "home-to-east")
		serveInstead(t)
		both(t, `
			clusters: {home: {}, east: {}}
			peerings: east: spec: {home: "home", hosts: names: ["east"], nodes: mode: "PerNode", scheduling: "Host", agent: runIn: "External"}
			policies: east: spec: {home: "home", namespaces: ["east"], placement: "HostsOnly", rescheduleAfter: "7s"}
		`)
		pod := template(t, "east", "", "")
		for _, c := range l.Clusters {
			lab.Eventually(t, c.Name+" has the new rules", func() error {
				if got, err := admit(t.Context(), c, pod, false); err != nil || outcomeOf(t, got, nodes).Cut != "7" {
					return errors.Join(errors.New("not yet"), err)
				}
				return nil
			})
		}
		if got := admitInBoth(t, l, pod, false); got.Spec.Affinity != nil {
			t.Errorf("the host's scheduler would get the affinity %v", got.Spec.Affinity)
		}
		for own, want := range map[string]string{"": "exclave-host", "volcano": "exclave-host.volcano", "exclave-hostile": "exclave-host.exclave-hostile"} {
			pod.Spec.SchedulerName = own
			if got := admitInBoth(t, l, admitInBoth(t, l, pod, false), false).Spec.SchedulerName; got != want {
				t.Errorf("the scheduler %q became %q, and not %q", own, got, want)
			}
		}
		if got := outcomeOf(t, admitInBoth(t, l, pod, true), nodes).Nodes; got != "east-1-ssd" {
			t.Errorf("a DaemonSet runs on %q", got)
		}
	})

	// The External agent's URLs are in the cluster by now, for entries of the same names.
	t.Run("AgentMovesIntoTheCluster", func(t *testing.T) {
		deploy(t, webhook, `
			clusters: {home: {}, east: {}}
			peerings: east: spec: {home: "home", hosts: names: ["east"]}
			policies: east: spec: {home: "home", namespaces: ["east"]}
		`)
	})
}

// deploy applies the home's objects, and returns its rendered nodes.
func deploy(t *testing.T, c *lab.Cluster, fleet string) []corev1.Node {
	objects, _ := rendered.Cluster(t, render.Input{Fleet: rendered.Fleet(t, fleet)}, "home")
	rendered.Apply(t, c.Client, objects)
	var nodes corev1.NodeList
	must.Succeed(t, c.Client.List(t.Context(), &nodes))
	return nodes.Items
}

// steeringNodes returns the rendered east and west, a PerNode node like east, and two real nodes.
func steeringNodes(virtual []corev1.Node) []corev1.Node {
	east, west := virtual[0], virtual[1]
	east.Name, west.Name = "east", "west"
	perNode := *east.DeepCopy()
	perNode.Name = "east-1-ssd"
	maps.Copy(perNode.Labels, map[string]string{contract.ModeLabel: string(contract.NodesPerNode), "disk": "ssd"})
	return []corev1.Node{
		east, perNode,
		{ObjectMeta: metav1.ObjectMeta{Name: "real"}},
		{ObjectMeta: metav1.ObjectMeta{Name: "real-ssd", Labels: map[string]string{"disk": "ssd"}}},
		west,
	}
}

// serve runs an External agent's webhook, which publishes itself with its link's rights.
func serve(t *testing.T, c *lab.Cluster, link string) (stop func()) {
	home, err := kubernetes.NewForConfig(c.AccountConfig(t, contract.Namespace, contract.LinkName(link)))
	must.Succeed(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	return run(t, webhook.Options{
		Listener: listener, Local: c.Clientset, External: true, Address: "127.0.0.1",
		Home:    func(string) kubernetes.Interface { return home },
		Leading: func() (bool, <-chan struct{}) { return true, nil },
	})
}

func run(t *testing.T, opts webhook.Options) (stop func()) {
	opts.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := webhook.Serve(ctx, opts); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// webhookDown shows that only the pods that need steering wait for the webhook.
func webhookDown(t *testing.T, c *lab.Cluster, stop func()) {
	stop()
	if _, err := admit(t.Context(), c, template(t, "east", "", ""), false); err == nil {
		t.Error("a HostsOnly pod was admitted unsteered")
	}
	for _, pod := range []*corev1.PodTemplateSpec{
		template(t, "jobs", "labels: {kind: boss}", ""), template(t, "other", "", ""), template(t, "other", "", "tolerations: [{operator: Exists}]"),
	} {
		for _, daemonSet := range []bool{false, true} {
			if _, err := admit(t.Context(), c, pod, daemonSet); err != nil {
				t.Errorf("what stays at home in %s was refused: %v", pod.Namespace, err)
			}
		}
	}
}

func template(t *testing.T, namespace, metadata, spec string) *corev1.PodTemplateSpec {
	pod := &corev1.PodTemplateSpec{}
	must.Succeed(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "metadata: {%s}\nspec: {%s}", metadata, spec), pod))
	pod.Namespace, pod.Name = namespace, "sample"
	pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "example.com/app:1"}}
	pod.Spec.AutomountServiceAccountToken = new(false)
	return pod
}

// admit returns what an API server would store of a pod, or of a DaemonSet with that template.
func admit(ctx context.Context, c *lab.Cluster, asked *corev1.PodTemplateSpec, daemonSet bool) (*corev1.PodTemplateSpec, error) {
	asked = asked.DeepCopy()
	if !daemonSet {
		pod := &corev1.Pod{ObjectMeta: *asked.ObjectMeta.DeepCopy(), Spec: asked.Spec}
		err := c.Client.Create(ctx, pod, client.DryRunAll)
		asked.Labels, asked.Spec = pod.Labels, pod.Spec
		return asked, err
	}
	metav1.SetMetaDataLabel(&asked.ObjectMeta, "set", "sample")
	set := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: asked.Namespace, Name: asked.Name},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"set": "sample"}}, Template: *asked},
	}
	err := c.Client.Create(ctx, set, client.DryRunAll)
	return &set.Spec.Template, err
}

func admitInBoth(t *testing.T, l *lab.Lab, asked *corev1.PodTemplateSpec, daemonSet bool) *corev1.PodTemplateSpec {
	t.Helper()
	byWebhook, err := admit(t.Context(), l.Cluster("webhook"), asked, daemonSet)
	must.Succeed(t, err)
	byPolicy, err := admit(t.Context(), l.Cluster("policy"), asked, daemonSet)
	must.Succeed(t, err)
	if diff := cmp.Diff(byWebhook, byPolicy); diff != "" {
		t.Errorf("the two forms differ (-webhook +policy):\n%s", diff)
	}
	return byWebhook
}

type outcome struct {
	Nodes, Cut, Together, Served string
	PrefersHome                  bool
}

// outcomeOf reads a pod as the scheduler and the taint manager do.
func outcomeOf(t *testing.T, got *corev1.PodTemplateSpec, nodes []corev1.Node) outcome {
	o := outcome{Cut: "0", Served: got.Labels[contract.ServedByLabel]}
	first := func(key string, effect corev1.TaintEffect) int {
		return slices.IndexFunc(got.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == key) && (t.Effect == "" || t.Effect == effect)
		})
	}
	var fits []string
	for _, node := range nodes {
		matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: got.Spec}).Match(&node)
		must.Succeed(t, err)
		if matches && (node.Labels[contract.HostLabel] == "" || first(contract.VirtualTaint, corev1.TaintEffectNoSchedule) >= 0) {
			fits = append(fits, node.Name)
		}
	}
	o.Nodes = strings.Join(fits, " ")

	var stays []string
	for _, key := range []string{corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady} {
		if i := first(key, corev1.TaintEffectNoExecute); i >= 0 && got.Spec.Tolerations[i].TolerationSeconds == nil {
			stays = append(stays, "ever")
		} else if i >= 0 {
			stays = append(stays, fmt.Sprint(*got.Spec.Tolerations[i].TolerationSeconds))
		}
	}
	if len(stays) > 0 {
		o.Cut = strings.Join(slices.Compact(stays), " or ")
	}

	affinity := got.Spec.Affinity
	if affinity != nil && affinity.PodAffinity != nil {
		for _, term := range affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if term.TopologyKey == contract.HostLabel {
				o.Together += labels.Set(term.LabelSelector.MatchLabels).String()
			}
		}
	}
	if affinity != nil && affinity.NodeAffinity != nil {
		scores, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		must.Succeed(t, err)
		o.PrefersHome = scores.Score(&nodes[2]) > scores.Score(&nodes[1])
	}
	return o
}
