package policies

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/tools/record"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay/guard"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

const (
	// unsettled is when to look again at a namespace of which too little is known.
	unsettled = 200 * time.Millisecond
	// peersPatience is how long a new policy waits for its peers' addresses. Without them it refuses calls that it should allow.
	peersPatience = 20 * time.Second
	// notHonoured is the reason on a pod that waits, and on the policy that it waits for.
	notHonoured = "NetworkPolicyNotHonoured"
)

// applied is what became of some versions of a namespace's policies.
type applied struct {
	// decided is false until a first plan has been tried.
	decided bool
	from    []*netpol.Policy
	plan    netpol.Plan
	// refusal is what the host said, if it did not take the plan.
	refusal string
	// pendingSince is when the plan began to lack addresses, and is zero if it lacks none.
	pendingSince time.Time
}

// copier keeps the policies of each mapped namespace.
type copier struct {
	*view
	peers    *watched.Value[*netpol.Peers]
	recorder record.EventRecorder
	tasks    *errgroup.Group
}

func (c *copier) watch(ctx context.Context, queue *link.Queue[string]) {
	all := func() {
		for namespace := range c.spaces {
			queue.Add(namespace)
		}
	}
	for namespace, s := range c.spaces {
		s.home.OnChange(ctx, func(_, _ *netpol.Policy) { queue.Add(namespace) })
		s.host.OnChange(ctx, func(_, _ *netpol.Policy) { queue.Add(namespace) })
		s.namespace.OnChange(ctx, func(_, _ *corev1.Namespace) { all() })
	}
	c.homeAPI.OnChange(ctx, func(_, _ *discoveryv1.EndpointSlice) { all() })
	c.hostAPI.OnChange(ctx, func(_, _ *discoveryv1.EndpointSlice) { all() })
	c.tasks.Go(func() error {
		return c.peers.Each(ctx, func(context.Context, *netpol.Peers) error { all(); return nil })
	})
}

func (c *copier) sync(ctx context.Context, namespace string) (time.Duration, error) {
	s := c.spaces[namespace]
	if !c.link.Host.Up() || !s.host.Synced() {
		return unsettled, nil
	}
	ours, theirs := c.inHost(s)
	// The host's own policies come first, even during a cut.
	giveWay := func() (time.Duration, error) { return unsettled, c.write(ctx, ours, netpol.GiveWay(ours, theirs)) }
	if !c.knows(namespace) || !c.knowsLabels() || !c.homeAPI.Synced() || !c.hostAPI.Synced() || !c.link.HostPods.Synced() {
		return giveWay()
	}

	peers, _ := c.peers.Get()
	last, _ := s.applied.Get()
	last = cmp.Or(last, &applied{})
	site := c.site(s, *cmp.Or(peers, &netpol.Peers{}))
	// What is recorded must be what was translated, though the cache moves on.
	next := &applied{decided: true, from: site.Home.Policies(namespace)}
	site.Home.Policies = func(string) []*netpol.Policy { return next.from }
	next.plan = site.Plan(ours, theirs)
	if slices.ContainsFunc(next.plan.Problems, func(p netpol.Problem) bool { return p.Effect == netpol.Pending }) {
		next.pendingSince = cmp.Or(last.pendingSince, time.Now())
	}
	if time.Since(next.pendingSince) < peersPatience {
		waiting := *last
		waiting.pendingSince = next.pendingSince
		s.applied.Set(&waiting)
		return giveWay()
	}

	err := c.write(ctx, ours, next.plan.Policies)
	if guard.Refused(err) {
		next.refusal = err.Error()
	} else if err != nil {
		return 0, err
	}
	c.warn(last, next)
	s.applied.Set(next)
	return 0, err
}

func (c *copier) write(ctx context.Context, existing, wanted []*netpol.Policy) error {
	return guard.Write(ctx, c.link.Host.Client.NetworkingV1(), existing, wanted, func(*netpol.Policy) error { return nil })
}

// warn puts each new problem on its policy at home, since the pods that already run do not wait.
func (c *copier) warn(last, next *applied) {
	for _, problem := range next.plan.Problems {
		known := slices.ContainsFunc(last.plan.Problems, func(old netpol.Problem) bool {
			return old.Policy.UID == problem.Policy.UID && old.Message == problem.Message
		})
		if !known && problem.Policy.Name != "" {
			c.recorder.Eventf(problem.Policy, corev1.EventTypeWarning, notHonoured, "in %s: %s", c.config.Host.Name, problem.Message)
		}
	}
	for _, p := range next.from {
		if next.refusal != "" && next.refusal != last.refusal {
			c.recorder.Eventf(p, corev1.EventTypeWarning, notHonoured, "%s does not take the namespace's policies: %s", c.config.Host.Name, next.refusal)
		}
	}
}
