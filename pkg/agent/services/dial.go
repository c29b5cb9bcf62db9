package services

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
	"github.com/exclave-dev/exclave/pkg/relay/guard"
)

// dialHost carries a call from home. It has no caller's address when home has no policy to judge it by.
func (t *tunnel) dialHost(ctx context.Context, route string, from netip.Addr) (*relay.Conn, error) {
	_, to, err := t.toHost.resolve(ctx, route)
	if err != nil {
		return nil, err
	}
	if from.IsValid() {
		admit := t.policies.Guard.Admit
		if t.link.Config().HasHomeRelay() {
			admit = t.streams.Home.Admit
		}
		if err := admit(ctx, guard.Inbound{From: from, To: to.pod.UID, Port: to.to.Port}); err != nil {
			return nil, err
		}
	}
	return t.streams.Host.Reach(ctx, to.to)
}

// dialHome carries a call from the host.
func (t *tunnel) dialHome(ctx context.Context, route string, from netip.Addr) (io.ReadWriteCloser, error) {
	caller, err := t.streams.Callers.At(ctx, from)
	if err != nil {
		return nil, err
	}
	k, far, err := t.toHome.resolve(ctx, route)
	if err != nil {
		return nil, err
	}
	config, to := t.link.Config(), far.to
	if caller != nil {
		if err := mayCall(config, caller.Namespace, k); err != nil {
			return nil, err
		}
		to.Caller = caller.UID
	}
	switch {
	case to.Pod != "":
		return t.dialPod(ctx, caller, far)
	case config.HasHomeRelay():
		return t.streams.Home.Reach(ctx, to)
	}
	if err := t.policies.Guard.Release(ctx, to.Caller, guard.Endpoint{Service: far.service, Slice: far.slice, Address: to.Address, Port: to.Port}); err != nil {
		return nil, err
	}
	return relay.DialAddress(ctx, to.Address, to.Port)
}

// dialPod reaches an offloaded pod that is no endpoint at home.
func (t *tunnel) dialPod(ctx context.Context, caller *cluster.Pod, far endpoint) (io.ReadWriteCloser, error) {
	to := far.to
	if err := t.policies.Between(caller, types.NamespacedName{Namespace: far.pod.Namespace, Name: far.pod.Name}, to.Port); err != nil {
		return nil, err
	}
	if t.link.Config().Home.RunsPods {
		// It is one of the host's own, which the copy does not select.
		return t.streams.Host.Reach(ctx, to)
	}
	// It is in another host, whose agent serves the port-forward.
	config, err := t.link.Home.Config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, relay.DefaultSilence)
	defer cancel()
	return relay.PortForward(ctx, config, to.Namespace, to.Pod, int(to.Port))
}

// mayCall keeps an entry of services to the pods of its own policy, even from those that know its copy's address.
func mayCall(config *contract.Link, callerNamespace string, k key) error {
	owner, caller := config.Offload(k.Namespace), config.Offload(callerNamespace)
	if owner == nil || caller == nil {
		return fmt.Errorf("link %s no longer serves %s or %s", config.ID, k.Namespace, callerNamespace)
	}
	if owner == caller {
		return nil
	}
	for _, borrowed := range config.Names(owner).Borrowed {
		if borrowed.Copy == k.Name && !slices.Contains(caller.Services, borrowed.Service) {
			return fmt.Errorf("OffloadPolicy %s does not list the Service %s/%s", caller.Policy, borrowed.Namespace, borrowed.Name)
		}
	}
	return nil
}
