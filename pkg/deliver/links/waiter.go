package links

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/approver"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Waiter waits until the homes that have just been applied can offload.
type Waiter struct {
	Fleet *fleet.Fleet
	Reach Reach
	// Applied reports whether this process has brought a cluster to the fleet's revision.
	Applied func(cluster string) bool
	// Progress is told what a home waits for, and "" when it waits no more.
	Progress func(home, what string)
}

// Wait returns what each home still waited for when ctx ended. It does not wait for what
// cannot start by itself: an External agent, or pods in a cluster that was left out or has no node.
func (w Waiter) Wait(ctx context.Context) map[string]string {
	homes := w.plan(ctx)
	var waiting sync.WaitGroup
	for _, home := range homes {
		waiting.Go(func() {
			defer w.Progress(home.name, "")
			_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
				if unready := home.look(ctx); ctx.Err() == nil {
					home.unready = unready
				}
				w.Progress(home.name, home.unready)
				return home.unready == "", nil
			})
		})
	}
	waiting.Wait()
	unready := map[string]string{}
	for _, home := range homes {
		if home.unready != "" {
			unready[home.name] = home.unready
		}
	}
	return unready
}

// awaitedHome is what is waited for at one home.
type awaitedHome struct {
	name      string
	client    *kube.Client
	admission bool
	links     []string
	unready   string
}

func (w Waiter) plan(ctx context.Context) []*awaitedHome {
	known := map[string]bool{}
	startsPods := func(name string) bool {
		if _, asked := known[name]; !asked {
			known[name] = name != "" && w.Applied(name) && w.hasNode(ctx, name)
		}
		return known[name]
	}
	var homes []*awaitedHome
	for _, of := range w.Fleet.Clusters {
		own := slices.DeleteFunc(slices.Clone(w.Fleet.Links), func(l fleet.Link) bool { return l.Home != of.Name })
		if len(own) == 0 || !w.Applied(of.Name) {
			continue
		}
		home := &awaitedHome{name: of.Name, unready: "there was no time left to wait for its links"}
		for _, l := range own {
			if startsPods(l.AgentCluster) && startsPods(l.Host) && (!of.RunsPods || startsPods(of.Name)) && w.Fleet.Cluster(l.Host).State != fleet.Lost {
				home.links = append(home.links, contract.LinkID(l.Home, l.Host))
			}
		}
		// A home that runs no pods has its webhook in the agent of one of its links.
		home.admission = len(home.links) == len(own) ||
			of.RunsPods && slices.ContainsFunc(own, func(l fleet.Link) bool { return l.AgentCluster != "" }) && startsPods(of.Name)
		if !home.admission && len(home.links) == 0 {
			continue
		}
		var err error
		home.client, err = w.Reach(ctx, of.Name)
		if err != nil {
			home.client, home.unready = nil, "its links cannot be read: "+err.Error()
		}
		homes = append(homes, home)
	}
	return homes
}

// hasNode is true when in doubt, so that an error is not taken for nothing to wait for.
func (w Waiter) hasNode(ctx context.Context, name string) bool {
	client, err := w.Reach(ctx, name)
	if err != nil {
		return true
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "!" + contract.HostLabel, Limit: 1})
	return err != nil || len(nodes.Items) > 0
}

// look says what the home still waits for.
func (h *awaitedHome) look(ctx context.Context) string {
	if h.client == nil {
		return h.unready
	}
	state, err := ReadHome(ctx, h.client)
	if err != nil {
		return "its links cannot be read: " + err.Error()
	}
	for _, id := range h.links {
		// A home that runs no pods has no approver of its own. Where this fails, the link's status says so.
		_, _ = approver.ForLink(ctx, h.client, id)
		if health := HealthOf(state.Objects(id)); !health.Ready {
			return fmt.Sprintf("link %s is not Ready: %s", id, health.Message)
		}
	}
	if h.admission && !steers(ctx, h.client) {
		return "its admission webhook does not answer yet; see the pods of " + contract.AgentName
	}
	return ""
}

// steers asks the API server itself whether admission answers, with a dry run of a
// DaemonSet that tolerates every taint. Admission gives each such DaemonSet an affinity.
func steers(ctx context.Context, home kubernetes.Interface) bool {
	labels := map[string]string{contract.NameLabel: "exclave-probe"}
	probe := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{GenerateName: "exclave-probe-"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: contract.PodTemplate("exclave-probe", corev1.Container{Name: "probe", Image: "exclave-probe:none"}, nil),
	}}
	probe.Spec.Template.Spec.Affinity, probe.Spec.Template.Spec.Tolerations = nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	admitted, err := home.AppsV1().DaemonSets(metav1.NamespaceDefault).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil {
		return admitted.Spec.Template.Spec.Affinity != nil
	}
	// Where other admission refuses the probe, the answer is hidden, and the links' health must do.
	othersWebhook := apierrors.IsInternalError(err) && strings.Contains(err.Error(), "webhook") && !strings.Contains(err.Error(), "."+contract.Group)
	return othersWebhook || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
