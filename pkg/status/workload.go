package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// homePods is the pods of a home, in the order of a Workload. All its links share one watch.
type homePods struct {
	Coverage
	pods []Pod
}

// Workload implements Model.
func (l *Live) Workload(ctx context.Context, home, host string) (Workload, error) {
	known, _ := l.Snapshot()
	link := known.link(home, host)
	if link == nil {
		return Workload{}, ErrNotFound
	}
	var all homePods
	coverage, readable := l.coverageOf(home)
	if readable {
		var followed *homePods
		if followed, coverage = l.pods.get(ctx, home); followed != nil {
			all, coverage = *followed, followed.Coverage
		}
	}
	return workloadOf(*link, all.pods, coverage), nil
}

func workloadOf(link Link, pods []Pod, coverage Coverage) Workload {
	workload, counts := Workload{Coverage: coverage}, map[string]int{}
	for _, pod := range pods {
		if !link.Has(pod) {
			continue
		}
		workload.Pods = append(workload.Pods, pod)
		if pod.State != contract.PodFinished {
			counts[pod.Node]++
		}
	}
	for _, node := range link.VirtualNodes {
		workload.Nodes = append(workload.Nodes, NodePods{VirtualNode: node, Pods: counts[node.Name]})
	}
	return workload
}

// followPods watches every pod of a home, since no selector finds those of virtual nodes, and keeps a summary of each.
func (l *Live) followPods(ctx context.Context, home string, tell func(homePods)) {
	l.inSessions(ctx, home, func(ctx context.Context, client *kube.Client) {
		wake := make(chan struct{}, 1)
		tracker := &kube.Tracker[Pod]{
			Selection: kube.Selection{Resource: corev1.SchemeGroupVersion.WithResource("pods")}, Keep: summarizePod, Changed: func() { signal(wake) },
		}
		var watching sync.WaitGroup
		defer watching.Wait()
		watching.Go(func() { tracker.Run(ctx, client) })
		var secrets homeSecrets
		for ; ; kube.Pause(ctx, gatherFor) {
			select {
			case <-ctx.Done():
				return
			case <-wake:
			}
			now := tracker.Now()
			pods, err := slices.SortedFunc(maps.Values(now.Items), comparePods), now.Err
			if slices.ContainsFunc(pods, func(pod Pod) bool { return pod.MayQuote() && pod.Message != "" }) {
				err = secrets.refresh(ctx, client)
			}
			switch {
			case ctx.Err() != nil:
			case apierrors.IsForbidden(err):
				tell(homePods{Coverage: Coverage{Missing: "To see each pod, you need the right to list Pods in all namespaces of " + home + "."}})
			case err != nil:
				tell(homePods{Coverage: Coverage{Missing: "The pods cannot be read: " + withoutCredentials(err.Error())}})
				kube.Pause(ctx, retryInterval)
				signal(wake)
			default:
				for i := range pods {
					pods[i] = secrets.conceal(pods[i])
				}
				tell(homePods{pods: pods})
			}
		}
	})
}

func summarizePod(object *unstructured.Unstructured) (Pod, bool) {
	pod, ok := typed[corev1.Pod](object)
	if !ok {
		return Pod{}, false
	}
	return PodOf(pod), true
}

func comparePods(a, b Pod) int {
	rank := func(pod Pod) int {
		switch {
		case pod.State == contract.PodFinished:
			return 2
		case pod.State == contract.PodRunning && pod.Reason == "":
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
