package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// Step keeps a pod out of the host until its policies are there. It works only while Run does.
func (k *Keeper) Step() pods.Step { return pods.Step{Prepare: k.prepare} }

func (k *Keeper) prepare(ctx context.Context, in pods.Input) error {
	const patience, pending = 3 * time.Second, "NetworkPolicyPending"
	if in.Home.Spec.HostNetwork {
		return nil // No policy applies to it.
	}
	v, changed := k.view.Get()
	for ; v == nil || v.spaces[in.Home.Namespace] == nil; v, changed = k.view.Get() {
		if !watched.Await(ctx, changed) {
			return ctx.Err()
		}
	}
	s, host := v.spaces[in.Home.Namespace], v.config.Host.Name
	// A policy that was made just before the pod may not have reached the cache.
	live, err := s.live.since(ctx, time.Now(), k.link.Home, s.Namespace)
	if err != nil {
		return fmt.Errorf("reading the NetworkPolicies of %s at home: %w", s.Namespace, err)
	}
	live = slices.DeleteFunc(v.followed(slices.Clone(live)), func(p *netpol.Policy) bool { return !netpol.Selects(p, in.Home.Labels) })
	if len(live) == 0 && !v.config.Host.Shared {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	state, changed := s.applied.Get()
	for ; !state.includes(live); state, changed = s.applied.Get() {
		if !watched.Await(ctx, changed) {
			return link.Refuse(pending, "the pod's NetworkPolicies are not in %s yet: %s", host,
				cmp.Or(s.host.Problem(), s.home.Problem(), s.namespace.Problem(), v.homeAPI.Problem(), v.hostAPI.Problem(), "they are on their way"))
		}
	}
	if state.refusal != "" {
		return link.Refuse(notHonoured, "%s does not take the NetworkPolicies of the pod's namespace: %s", host, state.refusal)
	}
	translated, err := pods.Translate(in)
	if err != nil {
		return err
	}
	switch problem := state.plan.Holds(in.Home.Labels, translated.Labels); {
	case problem == nil:
		return nil
	case problem.Policy.Name == "":
		return link.Refuse(notHonoured, "%s", problem.Message)
	case problem.Effect == netpol.Pending:
		return link.Refuse(pending, "NetworkPolicy %s is not complete in %s: %s", problem.Policy.Name, host, problem.Message)
	default:
		return link.Refuse(notHonoured, "NetworkPolicy %s cannot be honoured in %s: %s", problem.Policy.Name, host, problem.Message)
	}
}

// includes reports whether these versions of some policies, or later ones, were applied.
func (a *applied) includes(policies []*netpol.Policy) bool {
	return a != nil && a.decided && !slices.ContainsFunc(policies, func(p *netpol.Policy) bool {
		return !slices.ContainsFunc(a.from, func(had *netpol.Policy) bool { return had.UID == p.UID && had.Generation >= p.Generation })
	})
}

// liveList lets the pods of a burst share their reads of a namespace's policies.
type liveList struct {
	mu       sync.Mutex
	asked    time.Time
	policies []*netpol.Policy
}

// since returns the policies as they were at some time after another.
func (l *liveList) since(ctx context.Context, after time.Time, home *kube.Connection, namespace string) ([]*netpol.Policy, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked.After(after) {
		return l.policies, nil
	}
	asked := time.Now()
	list, err := home.Client.NetworkingV1().NetworkPolicies(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	l.asked, l.policies = asked, make([]*netpol.Policy, len(list.Items))
	for i := range list.Items {
		l.policies[i] = &list.Items[i]
	}
	return l.policies, nil
}
