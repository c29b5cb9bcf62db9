package link

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// FollowNamespaces keeps the pod caches on the link's own namespaces, until ctx ends.
// At home those are its config's. In the host they are the ones that the host says
// it has granted, which include any that the config has lost while pods were still there.
func FollowNamespaces(ctx context.Context, l *Link) error {
	changed := make(chan struct{}, 1)
	signal := func(_, _ *corev1.ConfigMap) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	l.grantsRecord.OnChange(ctx, signal)
	filled := l.grantsRecord.Filled()
	for {
		config, reconfigured := l.Configs.Get()
		var home, host []string
		for _, offload := range config.Offloads {
			home, host = append(home, offload.Namespace), append(host, offload.HostNamespace)
		}
		l.HomePods.Choose(home)
		if l.grantsRecord.Synced() {
			filled = nil
			l.readGrants()
			if grants, _ := l.Grants.Get(); grants != nil {
				host = slices.Concat(grants.Mapped, grants.Leaving)
			}
			l.HostPods.Choose(host)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-reconfigured:
		case <-changed:
		case <-filled:
		}
	}
}

// readGrants keeps the last record when there is none to read: an absence takes nothing away.
func (l *Link) readGrants() {
	record := l.grantsRecord.Get(contract.Namespace, contract.GrantsName(l.ID))
	if record == nil {
		return
	}
	grants := &contract.Grants{}
	if err := json.Unmarshal([]byte(record.Data[contract.GrantsKey]), grants); err != nil || grants.Version != contract.GrantsVersion {
		l.Log.Error("cannot read the host's record of the link's namespaces; use the reconciler's image", "version", grants.Version, "error", err)
		return
	}
	l.Grants.Set(grants)
}

func grantsSource(id string) cluster.Source {
	source := cluster.ConfigMap(contract.Namespace, contract.GrantsName(id))
	source.EmptyIfForbidden = true // An earlier release rendered neither the record nor the right.
	return source
}

// CheckGranted returns a Refusal unless the host takes new pods in one of its namespaces.
func (l *Link) CheckGranted(hostNamespace string) error {
	grants, _ := l.Grants.Get()
	switch {
	case grants == nil:
		return nil
	case grants.Refused[hostNamespace] != "":
		return Refuse("NamespaceRefused", "%s does not give this link namespace %s: %s", l.Host.Name, hostNamespace, grants.Refused[hostNamespace])
	case l.HasNoNamespace(hostNamespace):
		return Refuse("NamespaceRefused", "%s has not given this link namespace %s yet; apply the fleet there", l.Host.Name, hostNamespace)
	}
	return nil
}

// HasNoNamespace is true if the host says that the link has no rights in a namespace.
// It says so only once the link's last pod there has gone.
func (l *Link) HasNoNamespace(hostNamespace string) bool {
	grants, _ := l.Grants.Get()
	return grants != nil && !slices.Contains(grants.Mapped, hostNamespace) && !slices.Contains(grants.Leaving, hostNamespace)
}
