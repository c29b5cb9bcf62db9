package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/kubelet"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/metrics"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// reporter observes a link once a second. Its metrics, its status at home and its status
// in the cluster where the agent runs all show that one observation.
type reporter struct {
	link   *link.Link
	config *contract.Link
	copier *copies.Copier
	nodes  *nodes.Controller
	port   *kubelet.Port
	series *metrics.Series

	// hostState is the host's own.
	hostState *cluster.Cache[corev1.ConfigMap]
	counter   *podCounter
	// latest is nil until there is news.
	latest watched.Value[*observation]
}

// observation is what the agent has to say now.
type observation struct {
	problem string
	// warning shows while there is no problem.
	warning string
	busy    []string
	// partial is true when a cluster has not been seen, so that no namespace may be called idle.
	partial bool
	// state is the host's own, or "" if it is not known.
	state string
	// usage is nil while home has not been seen. It is the same pointer for as long as nothing changes.
	usage   *contract.LinkUsage
	expires contract.Expiry
}

func (o observation) status() contract.LinkStatus {
	return contract.LinkStatus{Version: 1, Ready: o.problem == "", Message: cmp.Or(o.problem, o.warning), Busy: o.busy, Usage: o.usage, Expires: o.expires}
}

func (r *reporter) run(ctx context.Context) error {
	l := r.link
	r.hostState = cluster.Open[corev1.ConfigMap](ctx, l.Informers, l.Host, cluster.ConfigMap(contract.Namespace, contract.StateName))
	r.counter = countPods(ctx, l, r.config, r.series.ObserveStartDelay)
	var writers sync.WaitGroup
	defer writers.Wait()
	// The agent's own account works even when the link has no credentials, and can say so.
	atHome := statusWriter{link: l, client: l.Local}
	if r.config.Agent.Cluster != "" && r.config.Agent.Cluster != r.config.Home.Name {
		atHome.client = l.Home.Client
		writers.Go(func() { statusWriter{link: l, client: l.Local, healthOnly: true}.run(ctx, &r.latest) })
	}
	writers.Go(func() { atHome.run(ctx, &r.latest) })
	wait.UntilWithContext(ctx, func(context.Context) {
		if next, known := r.observe(); known {
			r.latest.Set(&next)
			r.series.Set(metrics.Facts{Config: r.config, Status: next.status(), Nodes: l.Nodes()})
		}
	}, time.Second)
	return nil
}

// observe returns false while a new leader has no news, good or bad.
func (r *reporter) observe() (observation, bool) {
	l := r.link
	nodeProblem, _ := r.nodes.Problem.Get()
	relays := l.Relays()
	next := observation{
		problem: cmp.Or(l.HomeProblem(), l.HostProblem(), l.MissingRight(), nodeProblem, relays.Problem, strings.Join(l.Findings.Messages(link.Fault), "; ")),
		warning: strings.Join(l.Findings.Messages(link.Warning), "; "),
		usage:   r.counter.count(),
	}
	// Nothing that is left in a Lost host is waited for.
	countHost := r.config.Host.State != contract.Lost
	next.partial = !l.HomePods.Synced() || !l.HomeNodes.Synced() || countHost && !l.HostPods.Synced()
	next.busy = pods.Namespaces(l, countHost)
	if countHost {
		next.busy = append(next.busy, r.copier.Namespaces()...)
	}
	slices.Sort(next.busy)
	next.busy = slices.Compact(next.busy)
	if stored := r.hostState.Get(contract.Namespace, contract.StateName); stored != nil {
		next.state = stored.Data[contract.StateKey]
	}
	home, _ := l.HomeTokenValidity.Get()
	host, _ := l.HostTokenValidity.Get()
	certificate := r.port.CertificateValidity()
	next.expires = contract.Expiry{
		HomeCredential: home.Expires, HostCredential: host.Expires, Certificate: certificate.Expires,
		HomeCredentialIssued: home.Issued, HostCredentialIssued: host.Issued, CertificateIssued: certificate.Issued,
	}
	return next, next.problem != "" || l.Synced() && l.Home.Up() && l.Host.Up() && relays.Known
}
