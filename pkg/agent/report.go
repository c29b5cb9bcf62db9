package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// reporter keeps a link's status at home, and in the cluster where the agent runs.
type reporter struct {
	link   *link.Link
	config *contract.Link
	copier *copies.Copier
	nodes  *nodes.Controller
}

// report is what the agent has to say now.
type report struct {
	problem string
	// warning shows while there is no problem.
	warning string
	busy    []string
	// partial is true when a cluster has not been seen, so that no namespace may be called idle.
	partial bool
	// state is the host's own, or "" if it is not known.
	state string
}

func (r report) equal(other report) bool {
	return r.problem == other.problem && r.warning == other.warning && r.state == other.state && r.partial == other.partial && slices.Equal(r.busy, other.busy)
}

func (r *reporter) run(ctx context.Context) error {
	var writers sync.WaitGroup
	defer writers.Wait()
	state := cluster.Open[corev1.ConfigMap](ctx, r.link.Informers, r.link.Host, cluster.ConfigMap(contract.Namespace, contract.StateName))
	if r.config.Agent.Cluster == "" || r.config.Agent.Cluster == r.config.Home.Name {
		// The agent's own account works even when the link has no credentials, and can say so.
		r.keep(ctx, r.link.Local, state)
		return nil
	}
	writers.Go(func() { r.keep(ctx, r.link.Local, nil) })
	r.keep(ctx, r.link.Home.Client, state)
	return nil
}

func (r *reporter) keep(ctx context.Context, client kubernetes.Interface, state *cluster.Cache[corev1.ConfigMap]) {
	var last report
	var checked time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		next, known := r.observe(state)
		if !known || next.equal(last) && time.Since(checked) < time.Minute {
			return
		}
		attempt, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		if err := r.write(attempt, client, next); err == nil {
			last, checked = next, time.Now()
		} else if ctx.Err() == nil && r.link.Home.Up() {
			r.link.Log.Error("cannot write the link's status", "error", err)
		}
	}, time.Second)
}

// observe returns false while a new leader has no news, good or bad.
func (r *reporter) observe(state *cluster.Cache[corev1.ConfigMap]) (report, bool) {
	l := r.link
	nodeProblem, _ := r.nodes.Problem.Get()
	relays := l.Relays()
	next := report{
		problem: cmp.Or(l.HomeProblem(), l.HostProblem(), l.MissingRight(), nodeProblem, relays.Problem, strings.Join(l.Findings.Messages(link.Fault), "; ")),
		warning: strings.Join(l.Findings.Messages(link.Warning), "; "),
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
	if state != nil {
		if stored := state.Get(contract.Namespace, contract.StateName); stored != nil {
			next.state = stored.Data[contract.StateKey]
		}
	}
	return next, next.problem != "" || l.Synced() && l.Home.Up() && l.Host.Up() && relays.Known
}

func (r *reporter) write(ctx context.Context, client kubernetes.Interface, next report) error {
	configMaps := client.CoreV1().ConfigMaps(contract.Namespace)
	name := contract.LinkStatusName(r.link.ID)
	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		stored = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{contract.LinkLabel: r.link.ID}}}
	} else if err != nil {
		return err
	}
	data, err := next.merge(stored.Data, time.Now())
	if err != nil || maps.Equal(data, stored.Data) {
		return err
	}
	stored.Data = data
	if missing {
		_, err = configMaps.Create(ctx, stored, metav1.CreateOptions{})
	} else {
		_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}

// merge returns a status ConfigMap's data with a report in it.
func (r report) merge(stored map[string]string, now time.Time) (map[string]string, error) {
	var last contract.LinkStatus
	_ = json.Unmarshal([]byte(stored[contract.LinkStatusKey]), &last) // The first report has none to follow.
	status := contract.LinkStatus{Version: 1, Ready: r.problem == "", Message: cmp.Or(r.problem, r.warning), Since: last.Since, Busy: r.busy}
	if status.Ready != last.Ready || last.Since.IsZero() {
		status.Since = now.UTC().Truncate(time.Second)
	}
	if r.partial {
		status.Busy = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.Busy, r.busy))))
	}
	encoded, err := json.Marshal(status)
	data := map[string]string{contract.LinkStatusKey: string(encoded)}
	if state := cmp.Or(r.state, stored[contract.StateKey]); state != "" {
		data[contract.StateKey] = state
	}
	return data, err
}
