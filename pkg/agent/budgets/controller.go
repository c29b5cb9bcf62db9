package budgets

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Run keeps the copies of a link's budgets, until ctx ends.
func Run(ctx context.Context, l *link.Link) error {
	recorder := l.NewRecorder(ctx)
	return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
		c := &controller{link: l, config: config, recorder: recorder, namespaces: map[string]*namespace{}}
		for i, offload := range config.Offloads {
			c.namespaces[offload.Namespace] = &namespace{
				offload: &config.Offloads[i],
				budgets: cluster.Open[policyv1.PodDisruptionBudget](ctx, l.Informers, l.Home, source(offload.Namespace, "")),
				copies:  cluster.Open[policyv1.PodDisruptionBudget](ctx, l.Informers, l.Host, source(offload.HostNamespace, contract.LinkLabel+"="+l.ID)),
			}
		}
		return link.Controller[string]{Name: "budgets", Workers: 4, Watch: c.watch, Sync: c.sync}.Run(ctx, l)
	})
}

func source(namespace, selector string) cluster.Source {
	return cluster.NewSource("poddisruptionbudgets "+namespace, &policyv1.PodDisruptionBudget{}, cluster.Selector{Labels: selector},
		func(c *kube.Connection) policyv1client.PodDisruptionBudgetInterface {
			return c.Client.PolicyV1().PodDisruptionBudgets(namespace)
		})
}

// controller's keys are home namespaces, so that one look at the pods serves all their budgets.
type controller struct {
	link       *link.Link
	config     *contract.Link
	recorder   record.EventRecorder
	namespaces map[string]*namespace
}

type namespace struct {
	offload         *contract.Offload
	budgets, copies *cluster.Cache[policyv1.PodDisruptionBudget]
	histories       map[types.UID]history
}

func (c *controller) watch(ctx context.Context, queue *link.Queue[string]) {
	soon := func(name string) {
		if c.namespaces[name] != nil {
			queue.AddAfter(name, 50*time.Millisecond)
		}
	}
	for name, n := range c.namespaces {
		changed := func(_, _ *policyv1.PodDisruptionBudget) { soon(name) }
		n.budgets.OnChange(ctx, changed)
		n.copies.OnChange(ctx, changed)
	}
	c.link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) { soon(cmp.Or(now, old).Namespace) })
	c.link.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		if pod := cmp.Or(now, old); pod.Link == c.link.ID {
			soon(pod.HomeNamespace)
		}
	})
	c.link.HostNodes.OnChange(ctx, func(old, now *corev1.Node) {
		if draining(old) != draining(now) {
			for name := range c.namespaces {
				queue.Add(name)
			}
		}
	})
}

func (c *controller) sync(ctx context.Context, name string) (again time.Duration, err error) {
	n := c.namespaces[name]
	budgets, copies := n.budgets.List(), n.copies.List()
	if len(budgets)+len(copies) == 0 {
		return 0, nil
	}
	// During a cut the copies stay as they are.
	listed := c.link.Synced() && c.link.HomePods.Covers(name) && c.link.HostPods.Covers(n.offload.HostNamespace) && n.budgets.Synced() && n.copies.Synced()
	if !c.link.Home.Up() || !c.link.Host.Up() || !listed {
		return 2 * time.Second, nil
	}
	pods := c.pods(name)
	var errs []error
	wanted, histories := map[string]bool{}, map[types.UID]history{}
	for _, budget := range budgets {
		replicas := selected(budget, pods)
		if !slices.ContainsFunc(replicas, func(r replica) bool { return r.link == c.link.ID }) {
			continue
		}
		p := decide(c.link.ID, budget, replicas, n.histories[budget.UID], time.Now())
		wanted[copyName(budget.Name)], histories[budget.UID], again = true, p.history, sooner(again, p.again)
		errs = append(errs, c.carryOut(ctx, n, budget, p))
	}
	n.histories = histories
	for _, stale := range copies {
		if !wanted[stale.Name] {
			options := metav1.NewPreconditionDeleteOptions(string(stale.UID))
			errs = append(errs, client.IgnoreNotFound(c.link.Host.Client.PolicyV1().PodDisruptionBudgets(stale.Namespace).Delete(ctx, stale.Name, *options)))
		}
	}
	return again, errors.Join(errs...)
}

// carryOut writes the copy first, so that the host has stopped using a reservation before it is released.
func (c *controller) carryOut(ctx context.Context, n *namespace, budget *policyv1.PodDisruptionBudget, p plan) (err error) {
	wanted := hostCopy(c.link.ID, n.offload, budget, p)
	copies := c.link.Host.Client.PolicyV1().PodDisruptionBudgets(wanted.Namespace)
	switch existing := n.copies.Get(wanted.Namespace, wanted.Name); {
	case existing == nil:
		_, err = copies.Create(ctx, wanted, metav1.CreateOptions{})
	case !equality.Semantic.DeepEqual(existing.Spec, wanted.Spec):
		next := existing.DeepCopy()
		next.Spec = wanted.Spec
		_, err = copies.Update(ctx, next, metav1.UpdateOptions{})
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		c.recorder.Eventf(budget, corev1.EventTypeWarning, "RefusedByHost", "evictions in %s may not follow this budget, as its copy was refused: %v", c.config.Host.Name, err)
	}
	if err != nil || len(p.reserve)+len(p.release) == 0 {
		return err
	}
	_, err = c.link.Home.Client.PolicyV1().PodDisruptionBudgets(budget.Namespace).UpdateStatus(ctx, withReservations(budget, p, metav1.Now()), metav1.UpdateOptions{})
	return client.IgnoreNotFound(err)
}

type labelledReplica struct {
	replica
	labels labels.Set
}

// pods returns a home namespace's pods that have not finished.
func (c *controller) pods(namespace string) []labelledReplica {
	var all []labelledReplica
	for _, cached := range c.link.HomePods.In(namespace) {
		if cached.Finished {
			continue
		}
		pod := cached.Decode()
		r := replica{name: pod.Name, link: pod.Labels[contract.ServedByLabel], healthy: healthy(pod)}
		if pair, ok := c.link.Pair(namespace, pod.Name); ok {
			r.link, r.healthyInHost, r.draining = c.link.ID, healthy(pair.Host.Decode()), draining(c.link.HostNodes.Get("", pair.Host.NodeName))
		} else if c.link.Node(pod.Spec.NodeName) != nil {
			r.link = c.link.ID
		} else if r.link == c.link.ID {
			r.link = ""
		}
		all = append(all, labelledReplica{r, pod.Labels})
	}
	return all
}

func selected(budget *policyv1.PodDisruptionBudget, pods []labelledReplica) []replica {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil { // Kubernetes takes such a selector to match nothing.
		return nil
	}
	var replicas []replica
	for _, pod := range pods {
		if selector.Matches(pod.labels) {
			replicas = append(replicas, pod.replica)
		}
	}
	return replicas
}
