package split

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

// id tells objects apart as kustomize does. Its namespace is the effective one.
type id struct{ group, version, kind, name, namespace string }

func idOf(r resid.ResId) id { return id{r.Group, r.Version, r.Kind, r.Name, r.EffectiveNamespace()} }

func (o outline) resID() resid.ResId {
	group, version := resid.ParseGroupVersion(o.APIVersion)
	return resid.NewResIdWithNamespace(resid.NewGvk(group, version, o.Kind), o.Name, o.Namespace)
}

// member is one object on its way through the kustomizations.
// One with no ids stands for the entries of a layer that concern no object, which may still be mistaken.
type member struct {
	// order is its place in a whole build, but for the items of Lists.
	order int
	home  *layer
	now   resid.ResId
	// ids has each id that it has had. Kustomize has recorded all but the last.
	ids                []id
	prefixes, suffixes []string
	fromChart          bool
	mayBeItem          bool
	// mayBeHashed, mayBeDeleted and mayBeRecorded depend on more than its ids. A JSON patch records the id that it finds.
	mayBeHashed, mayBeDeleted, mayBeRecorded bool

	reach
	// parts are what kustomize must be shown to build it.
	parts []part
	// needs are the members that must be there while it is transformed.
	needs []*member
	// tiedTo leads to the first of the members that are built with it.
	tiedTo *member
	// digest covers all that has made it what it is so far.
	digest digest
}

// reach covers each value that a member's fields could hold, beside its own ids.
type reach struct {
	values []*values
	// joiners has a character of each value that was put together from others.
	joiners string
	// unbounded is true when not even that is known.
	unbounded bool
	// respelled is true of a Secret that a generator merges into, which turns its stringData into base64.
	respelled bool
	// moved is true once a value may have been copied into another field.
	moved bool
}

func (r *reach) add(more ...*values) {
	for _, v := range more {
		if !slices.Contains(r.values, v) {
			r.values = append(r.values, v)
		}
	}
}

func (r *reach) join(characters string) {
	joiners := []rune(r.joiners + characters)
	slices.Sort(joiners)
	r.joiners = string(slices.Compact(joiners))
}

// words lists a member's values and ids, some more than once.
func (m *member) words(yield func(string) bool) {
	for _, v := range m.values {
		for _, word := range v.Words {
			if !yield(word) {
				return
			}
		}
	}
	for _, had := range m.ids {
		if !yield(had.name) || !yield(had.namespace) {
			return
		}
	}
}

func (m *member) id() id { return m.ids[len(m.ids)-1] }

func (m *member) rename(name, namespace string) {
	m.now.Name, m.now.Namespace = name, namespace
	m.ids = append(m.ids, idOf(m.now))
}

// take notes a part that may bear on the member.
func (m *member) take(p part, content digest) {
	m.parts = append(m.parts, p)
	m.digest.mix(content)
}

// first returns the member that stands for all that are tied to this one.
func (m *member) first() *member {
	for m.tiedTo != nil {
		if m.tiedTo.tiedTo != nil {
			m.tiedTo = m.tiedTo.tiedTo
		}
		m = m.tiedTo
	}
	return m
}

func tie(members ...*member) {
	for _, m := range members {
		switch a, b := members[0].first(), m.first(); {
		case a.order < b.order:
			b.tiedTo = a
		case b.order < a.order:
			a.tiedTo = b
		}
	}
}

// roster holds the members that a kustomization has gathered so far.
type roster struct {
	members []*member
	// byName has the first indexed of them, under each name that they have had.
	byName  map[string][]*member
	indexed int
}

// named returns those that have had a name, or all for "".
func (r *roster) named(name string) []*member {
	if name == "" {
		return r.members
	}
	if r.indexed == 0 {
		r.byName = map[string][]*member{}
	}
	for _, m := range r.members[r.indexed:] {
		for _, had := range m.ids {
			if known := r.byName[had.name]; len(known) == 0 || known[len(known)-1] != m {
				r.byName[had.name] = append(known, m)
			}
		}
	}
	r.indexed = len(r.members)
	return r.byName[name]
}

// thatHad returns those that have had an id.
func (r *roster) thatHad(wanted id) []*member {
	return filter(r.named(wanted.name), func(m *member) bool { return slices.Contains(m.ids, wanted) })
}

// tieTwins leaves it to kustomize whether two members with one id are a mistake.
func (r *roster) tieTwins() {
	seen := make(map[id]*member, len(r.members))
	for _, m := range r.members {
		if twin := seen[m.id()]; twin != nil {
			tie(twin, m)
		}
		seen[m.id()] = m
	}
}

func filter(members []*member, keep func(*member) bool) (kept []*member) {
	for _, m := range members {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}
