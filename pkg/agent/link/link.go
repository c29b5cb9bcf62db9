// Package link holds what the parts of an agent share about one link: its
// current config, its two connections, and the caches of its pods and nodes.
package link

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Link lasts from when its config appears until it goes, in every replica.
type Link struct {
	ID  string
	Log *slog.Logger
	// Configs holds the current config, which is shared: never change it.
	Configs watched.Value[*contract.Link]

	// Home and Host act as the link's own account.
	Home, Host *kube.Connection
	// Local acts as the agent, in the cluster where it runs. For an External
	// agent that is the home, as the user of its kubeconfig.
	Local kubernetes.Interface
	// Address is the agent's own: its pod's IP, or an External agent's --address.
	Address string

	// HostAsUser acts as the user of an External agent's kubeconfig. It is nil for any other agent.
	HostAsUser func() (*kube.Client, error)

	// ActiveWorkers counts the syncs under way, by controller. Links share it.
	ActiveWorkers *prometheus.GaugeVec

	// Informers opens more caches, which other links share.
	Informers *cluster.Informers
	// HomePods and HostPods hold the pods of the link's own namespaces; see FollowNamespaces.
	HomePods, HostPods *cluster.Namespaced[cluster.Pod]
	// HomeNodes holds the virtual nodes of all the home's links.
	HomeNodes, HostNodes *cluster.Cache[corev1.Node]

	// Grants is the host's record of the link's namespaces, or nil while there is none.
	Grants       watched.Value[*contract.Grants]
	grantsRecord *cluster.Cache[corev1.ConfigMap]
	// HostUsage is what others' pods use of the host's nodes. It is nil until the leader has news.
	HostUsage watched.Value[*usage.ByNode]
	// StockOuts is written by the part that runs pods, and shown in each virtual node's Room.
	StockOuts StockOuts

	// Kubelet is where the home API server dials this link's nodes. The leader
	// puts it in their status, once it is set and after each change.
	Kubelet watched.Value[*Kubelet]
	// HomeRelay is healthy where the link needs no relay at home. Only the leader knows either.
	HomeRelay, HostRelay watched.Value[RelayHealth]
	Findings             Findings
	// HomeTokenValidity and HostTokenValidity are zero while there is no token, and for one that never expires.
	HomeTokenValidity, HostTokenValidity watched.Value[Validity]
}

// Kubelet is the address of a kubelet port.
type Kubelet struct {
	Addresses []corev1.NodeAddress
	Port      int32
}

// Part is one job that an agent does for each of its links.
type Part struct {
	Name string
	// Run works until its context ends. After an error it is run again.
	Run func(context.Context, *Link) error
	// EveryReplica is false of a part that only the leader runs.
	EveryReplica bool
}

// Config returns the current config.
func (l *Link) Config() *contract.Link {
	config, _ := l.Configs.Get()
	return config
}

// OpenCaches fills the link's caches, and keeps them current until ctx ends.
func (l *Link) OpenCaches(ctx context.Context) {
	l.HomePods = cluster.OpenNamespaced[cluster.Pod](ctx, l.Informers, l.Home, cluster.HomePods)
	l.HostPods = cluster.OpenNamespaced[cluster.Pod](ctx, l.Informers, l.Host, cluster.HostPods)
	l.grantsRecord = cluster.Open[corev1.ConfigMap](ctx, l.Informers, l.Host, grantsSource(l.ID))
	l.HomeNodes = cluster.Open[corev1.Node](ctx, l.Informers, l.Home, cluster.Nodes(contract.LinkLabel))
	l.HostNodes = cluster.Open[corev1.Node](ctx, l.Informers, l.Host, cluster.HostNodes())
}

// Synced reports whether all the link's caches have been filled.
func (l *Link) Synced() bool {
	return l.HomePods.Synced() && l.HostPods.Synced() && l.HomeNodes.Synced() && l.HostNodes.Synced()
}

// HomeProblem says why the link cannot use its home. It is empty until something has failed.
func (l *Link) HomeProblem() string {
	health, _ := l.Home.Health.Get()
	return cmp.Or(health.Problem, l.HomeNodes.Problem(), l.HomePods.Problem())
}

// HostProblem says why the link cannot use its host. It is empty until something has failed.
func (l *Link) HostProblem() string {
	health, _ := l.Host.Health.Get()
	return cmp.Or(health.Problem, l.HostNodes.Problem(), l.grantsRecord.Problem(), l.HostPods.Problem())
}

// Validity is the life of a token or a certificate.
type Validity struct{ Issued, Expires time.Time }

// ValidityOf is zero for what never expires.
func ValidityOf(issued, expires time.Time) Validity {
	if expires.IsZero() {
		return Validity{}
	}
	return Validity{issued.UTC(), expires.UTC()}
}
