package split

import (
	"fmt"
	"maps"
	"slices"
)

// unit is the members that are tied together. It is the least that is built, and kept, at a time.
type unit struct {
	members []*member
	// referrals are the units that its members could refer to.
	referrals []*unit
	// content covers its members. key covers all that its objects depend on.
	content, key digest
	objects      []Object
}

// plan is a tree's units, with what each needs.
type plan struct {
	*Tree
	units  []*unit
	unitOf map[*member]*unit
	// everywhere is in every group.
	everywhere []*unit
}

// mostReferrals bounds a plan's memory, and is far past the point at which groups save time.
const mostReferrals = 4 << 20

func (t *Tree) plan(memo *Memo) (*plan, error) {
	traced := &tracer{Tree: t, memo: memo, idle: map[*layer]*member{}}
	if err := traced.trace(t.top, &roster{}); err != nil {
		return nil, err
	}
	p := &plan{Tree: t, unitOf: make(map[*member]*unit, len(traced.members))}
	for _, m := range traced.members {
		u := p.unitOf[m.first()]
		if u == nil {
			u = &unit{}
			p.units = append(p.units, u)
		}
		p.unitOf[m], u.members = u, append(u.members, m)
		u.content.mix(m.digest)
	}
	if err := p.findReferrals(traced.members); err != nil {
		return nil, err
	}
	shared := t.top.configurationsDigest()
	for _, source := range traced.varSources {
		// A var is read once its source's references have been followed.
		u := p.unitOf[source]
		p.everywhere = append(append(p.everywhere, u), u.referrals...)
		shared.mix(u.key)
	}
	for _, u := range p.units {
		u.key.mix(shared)
	}
	return p, nil
}

func (p *plan) findReferrals(members []*member) error {
	index, err := newReferrals(members)
	if err != nil {
		return err
	}
	seenAs := make([]digest, len(members))
	for i, m := range members {
		seenAs[i] = p.asReferral(m)
	}
	total := 0
	for _, u := range p.units {
		u.key = u.content
		for _, m := range u.members {
			for _, referral := range index.of(m) {
				u.referrals = append(u.referrals, p.unitOf[referral])
				u.key.mix(seenAs[referral.order])
				total++
			}
			if total > mostReferrals {
				return Reason("its objects may refer to too many others")
			}
		}
	}
	return nil
}

// asReferral covers what a reference depends on. That is seldom the content, so a change
// to an account or a plain ConfigMap does not build all that uses it again.
func (p *plan) asReferral(m *member) digest {
	if m.mayBeHashed || m.mayBeDeleted || m.mayBeRecorded {
		sum := p.unitOf[m].content
		sum.mix(m.digest)
		return sum
	}
	var texts []string
	for _, had := range m.ids {
		texts = append(texts, had.group, had.version, had.kind, had.name, had.namespace)
	}
	return digestOf(fmt.Append(nil, texts, m.now.Namespace, m.prefixes, m.suffixes))
}

// group is one run of kustomize.
type group struct {
	// own are the units whose objects it gives. present has those too.
	own     []*unit
	present map[*unit]bool
	size    int
}

func (p *plan) groupOf(own ...*unit) *group {
	g := &group{present: map[*unit]bool{}}
	for _, u := range p.everywhere {
		p.bring(g, u)
	}
	for _, u := range own {
		p.add(g, u)
	}
	return g
}

func (p *plan) add(g *group, u *unit) {
	g.own = append(g.own, u)
	p.bring(g, u)
	for _, referral := range u.referrals {
		p.bring(g, referral)
	}
}

// bring adds what a unit needs to get its names right. Its own references do not matter to those.
func (p *plan) bring(g *group, u *unit) {
	if g.present[u] {
		return
	}
	g.present[u], g.size = true, g.size+len(u.members)
	for _, m := range u.members {
		for _, needed := range m.needs {
			p.bring(g, p.unitOf[needed])
		}
	}
}

// groups shares out units. Any way to do that is exact, and this one aims at the least time.
func (p *plan) groups(units []*unit) []*group {
	fixed := p.groupOf().size
	// What is in every group must not be most of the work.
	room := p.groupSize * (1 + (fixed+p.top.scaffoldingSize())/usualGroupSize)
	var small, large []*group
	for _, u := range units {
		alone := &group{present: map[*unit]bool{}}
		p.add(alone, u)
		if alone.size > 2*max(room, usualGroupSize) {
			// Those that need much often need the same.
			i := slices.IndexFunc(large, alone.mostlyIn)
			if i < 0 {
				i, large = len(large), append(large, p.groupOf())
			}
			p.add(large[i], u)
			continue
		}
		if last := len(small) - 1; last < 0 || len(small[last].own) >= room || small[last].size > fixed+3*room {
			small = append(small, p.groupOf())
		}
		p.add(small[len(small)-1], u)
	}
	// Groups that hold much the same objects can take longer than one run of all.
	all, cost, together := append(small, large...), 0, p.groupOf(units...)
	for _, g := range all {
		if g.size > 2*usualGroupSize {
			cost += g.size * g.size
		}
	}
	if cost > together.size*together.size {
		return []*group{together}
	}
	return all
}

func (g *group) mostlyIn(other *group) bool {
	shared := 0
	for u := range g.present {
		if other.present[u] {
			shared += len(u.members)
		}
	}
	return 2*shared >= g.size
}

// scaffoldingSize counts the layers that are in every group, each as a few objects.
func (l *layer) scaffoldingSize() int {
	size := 4
	for _, under := range l.scaffolding() {
		size += under.scaffoldingSize()
	}
	return size
}

// closed returns a group in which every unit has all its referrals, and so fails only as it would in a whole build.
func (p *plan) closed(units []*unit) *group {
	g := p.groupOf(units...)
	for size := 0; size < g.size; {
		size, g = g.size, p.groupOf(slices.Collect(maps.Keys(g.present))...)
	}
	return g
}
