package streams

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// A pod that wakes a host gets its node in the same moment as the relay, and could start with no
// DNS and no API server. So it mounts a ConfigMap that is made only once the relay is
// attached. A kubelet starts nothing until it has every volume, and a scheduler does not look.
const holdVolume = "exclave-relay-up"

func holdName(home types.UID) string { return holdVolume + "-" + string(home) }

func holdUntilAttached(home types.UID, host *corev1.Pod) { pods.Hold(host, holdVolume, holdName(home)) }

// holdReleaser lets held pods start. It runs on every link, since one may stop being elastic while it has some.
type holdReleaser struct {
	link  *link.Link
	relay *relay.Client
	// settled holds the UIDs of the host pods that are not held, or no longer.
	settled sync.Map
}

func (r *holdReleaser) run(ctx context.Context) error {
	l := r.link
	return link.Controller[types.NamespacedName]{Name: "holds", Workers: 8, Sync: r.sync, Watch: func(ctx context.Context, queue *link.Queue[types.NamespacedName]) {
		l.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
			if old != nil && (now == nil || now.UID != old.UID) {
				r.settled.Delete(old.UID)
			}
			if now == nil || now.Link != l.ID || now.NodeName == "" {
				return
			}
			if _, settled := r.settled.Load(now.UID); !settled {
				queue.Add(types.NamespacedName{Namespace: now.Namespace, Name: now.Name})
			}
		})
	}}.Run(ctx, l)
}

func (r *holdReleaser) sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	cached := r.link.HostPods.Get(key.Namespace, key.Name)
	if cached == nil || cached.Link != r.link.ID {
		return 0, nil
	}
	pod := cached.Decode()
	held := pod.Status.Phase == corev1.PodPending && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == holdVolume })
	if attached, _ := r.relay.Attached(); held && len(attached) == 0 {
		return time.Second / 2, nil
	}
	if held {
		if err := pods.ReleaseHold(ctx, r.link, pod, cached.HomeNamespace, holdName(cached.HomeUID)); err != nil {
			return 0, err
		}
	}
	r.settled.Store(pod.UID, true)
	return 0, nil
}
