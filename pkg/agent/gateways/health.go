package gateways

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

const (
	// uncounted stands for the number of gateways until a relay has told it.
	uncounted = -1
	// countPatience is how long a new leader waits for that, before it takes no news for bad news.
	countPatience = 15 * time.Second
)

// report keeps the link's finding on the gateways of one end, until ctx ends.
func report(ctx context.Context, l *link.Link, end *kube.Connection, topic string, connected *atomic.Int64) {
	defer l.Findings.Set(topic, link.Finding{})
	sets := cluster.Open[appsv1.DaemonSet](ctx, l.Informers, end, cluster.NewSource("daemonsets "+contract.GatewayNamespace, &appsv1.DaemonSet{},
		cluster.Selector{Name: contract.GatewayName},
		func(c *kube.Connection) appsv1client.DaemonSetInterface {
			return c.Client.AppsV1().DaemonSets(contract.GatewayNamespace)
		}))
	start := time.Now()
	wait.UntilWithContext(ctx, func(context.Context) {
		var nodes int64
		if set := sets.Get(contract.GatewayNamespace, contract.GatewayName); set != nil {
			nodes = int64(set.Status.DesiredNumberScheduled)
		}
		// Gateways report to the relay, and have their time again once it wakes.
		if relay, _ := l.HostRelay.Get(); end == l.Host && l.Config().IsElastic() && (relay.Asleep || nodes == 0) {
			start = time.Now()
			l.Findings.Set(topic, link.Finding{})
			return
		}
		l.Findings.Set(topic, judge(end.Name, connected.Load(), nodes, time.Since(start)))
	}, time.Second/2)
}

// judge lets a link stay Ready without some of its gateways, since a node that is down has none.
func judge(cluster string, connected, nodes int64, leadingFor time.Duration) link.Finding {
	const where = "; see the pods in " + contract.GatewayNamespace + " there"
	switch {
	case connected == uncounted && leadingFor < countPatience:
	case connected <= 0:
		return link.Finding{Severity: link.Fault, Message: fmt.Sprintf("no gateway in %s is ready%s", cluster, where)}
	case connected < nodes:
		return link.Finding{Severity: link.Warning, Message: fmt.Sprintf("only %d of %d gateways in %s are ready%s", connected, nodes, cluster, where)}
	}
	return link.Finding{}
}

// reportStrays keeps the link's finding on pods to which no route leads, until ctx ends.
func reportStrays(ctx context.Context, l *link.Link, pods *addresses) {
	const topic = "pod ranges"
	defer l.Findings.Set(topic, link.Finding{})
	wait.UntilWithContext(ctx, func(context.Context) {
		var finding link.Finding
		host := l.Config().Host
		if pod, address := pods.outside(netpol.Ranges(host.PodCIDRs...)); address.IsValid() {
			finding = link.Finding{Severity: link.Fault, Message: fmt.Sprintf("the pod %s has the address %s, which is not in the podCIDRs of %s; correct them", pod, address, host.Name)}
		}
		l.Findings.Set(topic, finding)
	}, 5*time.Second)
}
