// Package priority gives a host pod its home pod's priority class, if the host lends that class.
package priority

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	schedulingv1client "k8s.io/client-go/kubernetes/typed/scheduling/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Classes follows the PriorityClasses of one link's host.
type Classes struct {
	cache watched.Value[*cluster.Cache[schedulingv1.PriorityClass]]
}

// Run keeps them current until ctx ends.
func (c *Classes) Run(ctx context.Context, l *link.Link) error {
	source := cluster.NewSource("priorityclasses", &schedulingv1.PriorityClass{}, cluster.Selector{},
		func(c *kube.Connection) schedulingv1client.PriorityClassInterface {
			return c.Client.SchedulingV1().PriorityClasses()
		})
	source.EmptyIfForbidden = true // The host may be on an earlier revision than the agent.
	c.cache.Set(cluster.Open[schedulingv1.PriorityClass](ctx, l.Informers, l.Host, source))
	<-ctx.Done()
	return nil
}

var errUnread = errors.New("the host's PriorityClasses have not been read yet")

// Step sets a host pod's class. It works only while Run does.
func (c *Classes) Step() pods.Step {
	return pods.Step{
		Prepare: func(ctx context.Context, in pods.Input) error {
			cache, opened := c.cache.Get()
			if cache == nil && watched.Await(ctx, opened) {
				cache, _ = c.cache.Get()
			}
			if cache == nil || !watched.Await(ctx, cache.Filled()) {
				return errUnread
			}
			return check(in.Link.Host, in.Home.Spec.PriorityClassName, cache.List())
		},
		Translate: func(in pods.Input, host *corev1.Pod) error {
			cache, _ := c.cache.Get()
			if cache == nil || !cache.Synced() {
				return errUnread
			}
			host.Spec.PriorityClassName = classInHost(in.Link.Host, in.Home.Spec.PriorityClassName, cache.List())
			return nil
		},
	}
}

func has(classes []*schedulingv1.PriorityClass, name string) bool {
	return slices.ContainsFunc(classes, func(class *schedulingv1.PriorityClass) bool { return class.Name == name })
}

func check(host contract.Host, name string, classes []*schedulingv1.PriorityClass) error {
	if !slices.Contains(host.PriorityClasses, name) || has(classes, name) {
		return nil
	}
	return link.Refuse("NoPriorityClass", "Cluster %[1]s lends the PriorityClass %[2]s, and has none of that name; add one to an App of %[1]s, or take it out of hosting.priorityClasses",
		host.Name, name)
}

// classInHost leaves the value and the preemption policy to the host's own class of that name.
func classInHost(host contract.Host, name string, classes []*schedulingv1.PriorityClass) string {
	if slices.Contains(host.PriorityClasses, name) {
		return name
	}
	// A pod with no class gets the host's default, and at 0 it preempts whatever is below.
	if has(classes, contract.UnlentPriorityClass) && slices.ContainsFunc(classes, func(class *schedulingv1.PriorityClass) bool { return class.GlobalDefault || class.Value < 0 }) {
		return contract.UnlentPriorityClass
	}
	return ""
}
