package reconcile

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/live"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Choice is some of a fleet's clusters. The zero value is every Push cluster.
type Choice struct {
	Names []string
	// Labels is nil for any.
	Labels labels.Selector
	// SkipWaves has the chosen clusters wait for no other.
	SkipWaves bool
	// Apps narrows apply and diff to some Apps, among which may be fleet.ManifestsApp.
	Apps []string
}

// Matches reports whether a cluster is chosen.
func (c Choice) Matches(name string, clusterLabels map[string]string) bool {
	return (len(c.Names) == 0 || slices.Contains(c.Names, name)) && (c.Labels == nil || c.Labels.Matches(labels.Set(clusterLabels)))
}

// MayDial is false of a Pull cluster that was not named.
func (c Choice) MayDial(name string, delivery fleet.Delivery) bool {
	return delivery != fleet.Pull || slices.Contains(c.Names, name)
}

// Serves reports whether a cluster is chosen and may be dialled.
func (c Choice) Serves(of *fleet.Cluster) bool {
	return c.Matches(of.Name, of.Labels) && c.MayDial(of.Name, of.Delivery)
}

// member is a cluster that has a worker.
type member struct {
	kube.Address
	fleet string
	// readOnly is true of a cluster that is only read, because a wave waits for it or rolls back with it.
	readOnly bool
}

// membership is what a reconciler runs for one fleet, by name.
type membership struct {
	members map[string]member
	homes   map[string]home
	// lastWave is the highest in which a served cluster waits.
	lastWave int
	// rollbacks holds, for each wave, the Apps of served clusters that roll back together with the rest of that wave.
	rollbacks map[int]map[string]bool
	fleet     *fleet.Fleet
}

// awaits reports whether some served cluster waits for this one.
func (m *membership) awaits(of *fleet.Cluster) bool {
	return decide.HoldsWaves(of) && of.Wave < m.lastWave
}

// follows reports whether some served cluster must know how this one does.
func (m *membership) follows(of *fleet.Cluster) bool {
	for app := range m.rollbacks[of.Wave] {
		if _, selected := m.fleet.AppIn(app, of.Name); selected && decide.RidesWaves(of) {
			return true
		}
	}
	return m.awaits(of)
}

func (m *membership) noteRollbacks(of *fleet.Cluster) {
	for i := range m.fleet.Apps {
		if app := &m.fleet.Apps[i]; app.Rollout.OnFailure == fleet.Rollback && app.Clusters.Matches(of.Name, of.Labels) {
			if m.rollbacks[of.Wave] == nil {
				m.rollbacks[of.Wave] = map[string]bool{}
			}
			m.rollbacks[of.Wave][app.Name] = true
		}
	}
}

func (c Choice) membership(f *fleet.Fleet) *membership {
	m := &membership{members: map[string]member{}, homes: map[string]home{}, lastWave: math.MinInt, rollbacks: map[int]map[string]bool{}, fleet: f}
	for i := range f.Clusters {
		if of := &f.Clusters[i]; c.Serves(of) {
			m.members[of.Name] = member{Address: kube.AddressOf(of), fleet: f.Name}
			if decide.RidesWaves(of) && !c.SkipWaves {
				m.lastWave = max(m.lastWave, of.Wave)
				m.noteRollbacks(of)
			}
		}
	}
	for name, need := range live.Needs(f, func(name string) bool { _, served := m.members[name]; return served }) {
		m.homes[name] = home{name: name, need: need}
	}
	for i := range f.Clusters {
		if of := &f.Clusters[i]; !c.Serves(of) && m.follows(of) {
			m.members[of.Name] = member{Address: kube.AddressOf(of), fleet: f.Name, readOnly: true}
		}
	}
	return m
}

// rosterFor lists the clusters that whoever finds this one's state may go on to dial.
func (r *revision) rosterFor(own *fleet.Cluster) state.PackedRoster {
	if own.Delivery == fleet.Push {
		return r.pushRoster()
	}
	return state.PackRoster([]state.Peer{peerOf(own)})
}

func pushRosterOf(f *fleet.Fleet) state.PackedRoster {
	var roster []state.Peer
	for i := range f.Clusters {
		if of := &f.Clusters[i]; of.Delivery == fleet.Push {
			roster = append(roster, peerOf(of))
		}
	}
	return state.PackRoster(roster)
}

func peerOf(of *fleet.Cluster) state.Peer {
	return state.Peer{Address: kube.AddressOf(of), Labels: of.Labels}
}
