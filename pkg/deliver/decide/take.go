package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// screenInterval spaces out looks at refused namespaces, which no watch of the reconciler's shows.
const screenInterval = 10 * time.Second

// stage is how far a built proposal has come.
type stage int

const (
	unjudged stage = iota
	// unbuildable has no objects, and blocked waits for a wave.
	unbuildable
	blocked
	// unchosen is left out by --app.
	unchosen
	// admitted is to be screened, and then taken.
	admitted
	taken
)

// verdict is what came of the newest built proposal.
type verdict struct {
	proposal     *Proposal
	stage        stage
	buildFailure string
	// blocker is the cluster whose wave holds the proposal back.
	blocker string
	// blockerFinal is true if apply had done with that cluster when it was judged, so that behind is the last word.
	blockerFinal bool
	// behind says why what is in Git is not in force.
	behind string
	// nextScreen is when refused namespaces are next looked at, so that one which the host gives up needs no commit.
	nextScreen time.Time
}

func (v verdict) awaits() []string {
	if v.stage == blocked {
		return []string{v.blocker}
	}
	return nil
}

// consider judges the proposal. It puts in force what needs no look at the cluster,
// and returns the objects to screen if there is more.
func (d *step) consider() (objects []object.Object, screen bool) {
	s, p := &d.State, d.proposal
	if s.verdict.stage == taken && len(s.links.refusals) > 0 && !d.now.Before(s.verdict.nextScreen) {
		s.verdict.stage = admitted
	}
	if len(s.links.refusals) > 0 && !d.now.Before(s.verdict.nextScreen) {
		s.verdict.nextScreen = d.now.Add(screenInterval)
	}
	isNew := p != s.verdict.proposal
	switch {
	case p == nil, !isNew && (s.verdict.stage == taken || s.verdict.stage == unbuildable || s.verdict.stage == unchosen):
		return nil, false
	case p.Cluster.Suspend:
		s.Head.Settings.Suspend, s.verdict.behind = true, ""
		return nil, false
	case !p.Built:
		s.takeLost(p.Fleet, d.now)
		return nil, false
	case p.Failure != "":
		s.takeLost(p.Fleet, d.now)
	}
	if isNew {
		s.claims = claimsOf(p, s.Salt)
	}
	s.Head.Settings.Suspend = false
	s.verdict = s.verdict.next(s.Config, s.Head, s.Intact(), p, d.seen.Peer)
	if stage := s.verdict.stage; s.damage != nil && len(p.Apps) > 0 && (stage == unbuildable || stage == blocked) {
		// The Apps do not wait for the manifests.
		d.tellOfDamage(s.remake(p))
	}
	switch s.verdict.stage {
	case admitted:
		return p.Over(s.Inventory.ObjectsOf("")), true
	case blocked:
		if s.Head.Revision != "" && isNew {
			s.takePolicies(policiesAhead(s.Head, partOf(s.Inventory, ""), settingsOf(p.Fleet, p.Cluster), p.Objects), p)
		}
		if !s.Intact() {
			return nil, false
		}
		return s.changedLinks(p)
	default:
		return nil, false
	}
}

// next judges a proposal for a cluster that stores head.
func (v verdict) next(c Config, head state.Head, intact bool, p *Proposal, peer func(string) Progress) verdict {
	v = verdict{proposal: p, stage: admitted, buildFailure: p.Failure, behind: p.caveat(), nextScreen: v.nextScreen}
	switch inForce := head.Revision == p.Revision; {
	case !c.Chooses(fleet.ManifestsApp):
		v.stage = unchosen
	case p.Failure != "":
		v.stage = unbuildable
	case inForce && intact && head.Renderer > state.Renderer:
		v.stage, v.behind = taken, "a later release of Exclave rendered this revision, and this one keeps that"
	case !inForce:
		other := blocker(p.Fleet, p.Cluster, func(other *fleet.Cluster) bool { return c.passes(other, peer(other.Name), p.Revision) })
		if other != nil {
			progress := peer(other.Name)
			v.stage, v.blocker, v.behind = blocked, other.Name, waitingFor(other, progress, p.Revision)
			v.blockerFinal = progress.Final && !c.passes(other, progress, p.Revision)
		}
	}
	return v
}

// take puts screened objects in force. A revision is stored before any of its objects
// is written, so that whoever holds the Lease next neither orphans them nor goes back.
func (d *step) take(screened []object.Object) {
	s, p := &d.State, d.proposal
	s.verdict.nextScreen = d.now.Add(screenInterval)
	if s.verdict.stage == blocked {
		s.Head.Settings.States = statesOf(p.Fleet)
		s.want(screened, false, d.now)
		return
	}
	isNew := s.Head.Revision != p.Revision || s.damage != nil && s.outline == nil
	notice := s.remake(p)
	settings := settingsOf(p.Fleet, p.Cluster)
	s.takePolicies(settings, p)
	s.Head.Settings, s.Head.Source, s.Head.Renderer, s.Roster = settings, s.Source, state.Renderer, p.Roster
	if isNew {
		was := s.Head.Status
		s.saves.objects = s.saves.objects || s.Head.Revision == ""
		s.Head.Revision, s.Head.Taken = p.Revision, d.now
		s.Head.Status = state.Status{Reason: state.Progressing, Message: "applying", Since: d.now, Held: was.Held, LastRepair: was.LastRepair}
		s.Head.Unready.Reason = cmp.Or(s.Head.Unready.Reason, state.Progressing)
		d.do(Took{p.Revision, len(p.Objects)})
	}
	d.tellOfDamage(notice)
	s.want(screened, isNew, d.now)
	s.verdict.stage = taken
	if isNew {
		d.afterSave = append(d.afterSave, Announce{s.Announcer.applying(p.Revision, p.Revision)})
	}
	history, content := s.Head.History, s.claims.contents[""]
	if len(history) > 0 && history[0].Content != content || len(history) == 0 && content != s.Salt.Digest(nil) {
		s.unordered = false
		s.Head.History = withRelease(history, state.Release{AppVersion: state.AppVersion{Content: content, Revision: p.Revision}, At: s.Head.Taken})
	}
}

// takeLost marks the fleet's Lost hosts without waiting for a build, which may take minutes or fail.
func (s *State) takeLost(f *fleet.Fleet, now time.Time) {
	if s.Head.Revision == "" || s.Head.Settings.Suspend || s.damage != nil || !s.Chooses(fleet.ManifestsApp) {
		return
	}
	for _, host := range f.Clusters {
		if host.State != fleet.Lost || s.Head.Settings.States[host.Name] == fleet.Lost {
			continue
		}
		states := map[string]fleet.State{}
		maps.Copy(states, s.Head.Settings.States)
		states[host.Name], s.Head.Settings.States = fleet.Lost, states
		s.want(links.MarkLost(s.Inventory.ObjectsOf(""), s.Cluster, host.Name), false, now)
	}
}

// changedLinks lets a change of state past the waves: the links of each cluster
// whose state has changed are taken from the new revision, and nothing else is.
func (s Stored) changedLinks(p *Proposal) (objects []object.Object, changed bool) {
	before, after := s.Head.Settings.States, statesOf(p.Fleet)
	if maps.Equal(before, after) || s.Head.Revision == "" {
		return nil, false
	}
	affected := map[string]bool{}
	for _, c := range p.Fleet.Clusters {
		if before[c.Name] == after[c.Name] {
			continue
		}
		for _, other := range p.Fleet.Clusters {
			affected[contract.LinkID(c.Name, other.Name)] = true
			affected[contract.LinkID(other.Name, c.Name)] = true
		}
	}
	current := s.Inventory.ObjectsOf("")
	return links.Graft(current, p.Over(current), func(id string) bool { return affected[id] }), true
}

// want makes objects the cluster's own and generated ones. With isNew, what has failed is tried again even if they are the same.
func (s *State) want(objects []object.Object, isNew bool, now time.Time) {
	before, apps := s.Inventory, s.applierApps()
	if s.replace(map[string][]object.Object{"": objects}, s.Head.Revision, now) || isNew {
		s.Inventory, s.inventoryChanged = rehash(before, s.Inventory, apps, apps), true
	}
	s.pruning = pruning{}
	s.links = s.links.of(s.Inventory)
}

// replace gives some Apps new objects, and reports whether that has changed any.
func (s *State) replace(contents map[string][]object.Object, revision string, now time.Time) (changed bool) {
	next := s.Inventory.Advance(revision, s.claims.replace(s.Inventory, contents)).Settle(s.pruneMode).ForgetPruned(now)
	if next.SameObjects(s.Inventory) {
		return false
	}
	s.Inventory, s.digest, s.inventoryChanged, s.saves.objects = next, "", true, true
	return true
}

// Over returns the proposal's objects as they should replace those in force.
// The links of an unread home stay as they are, since its silence revokes nothing. Nor does that of one of its Apps.
func (p *Proposal) Over(current []object.Object) []object.Object {
	next := p.Objects
	for _, home := range slices.Sorted(maps.Keys(p.Partial)) {
		next = links.KeepMirrors(next, current, contract.LinkID(home, p.Cluster.Name), p.Partial[home])
	}
	if len(p.Unread) == 0 {
		return next
	}
	inForce, frozen := links.IDs(current), map[string]bool{}
	for _, link := range p.Fleet.Links {
		id := contract.LinkID(link.Home, link.Host)
		frozen[id] = p.Unread[link.Home] != nil && inForce[id]
	}
	return links.Graft(next, current, func(id string) bool { return frozen[id] })
}

func (p *Proposal) caveat() string {
	for _, name := range slices.Sorted(maps.Keys(p.Unread)) {
		return fmt.Sprintf("its links from %s stay as they are, because that home cannot be read: %v", name, p.Unread[name])
	}
	for _, name := range slices.Sorted(maps.Keys(p.Partial)) {
		return fmt.Sprintf("it keeps the rights that it mirrored from an App of %s, which does not build: %v", name, p.Partial[name].Why)
	}
	return ""
}
