package split

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

// Kustomize ends by pointing each reference at the object that once had its name. Of the objects with that former
// name it keeps those of the right kind and namespace. If one is left it takes that one; if more, it narrows them by
// their prefixes and suffixes. Which fields are references is up to configurations, so any value is taken for one.

// namesakes had one name, and differ in nothing but their prefixes and suffixes, as far as a reference can tell.
type namesakes struct {
	name    string
	members []*member
	// byPrefixes and bySuffixes are made when they are first needed.
	byPrefixes, bySuffixes *affixIndex
}

type namesakesKey struct {
	name, firstNamespace, namespace string
	kind                            resid.Gvk
}

// referrals finds what a member could refer to.
type referrals struct {
	// byName has the members that kustomize may know by a former name, by that name and by their last namespace.
	byName map[string]map[string][]*namesakes
	// containing holds the names that have any of some characters.
	containing map[string][]string
	// natives has, by namespace, members that started in it: for each namespace that they end in, enough that one is sure to stay.
	natives map[string][]*member
}

func newReferrals(members []*member) (*referrals, error) {
	r := &referrals{byName: map[string]map[string][]*namesakes{}, containing: map[string][]string{}, natives: map[string][]*member{}}
	sets, hasNative, hashed := map[namesakesKey]*namesakes{}, map[[2]string]bool{}, map[string]bool{}
	for _, m := range members {
		if m.mayBeHashed {
			hashed[m.now.Name] = true
		}
	}
	for _, m := range members {
		for i, had := range m.ids {
			if !isPlainName(had.name) || !isPlainName(had.namespace) || !isPlainName(had.kind) || hashed[withoutHash(had.name)] {
				return nil, Reason("a name is not plain text, or looks like a generated one")
			}
			if i == len(m.ids)-1 && !m.mayBeHashed && !m.mayBeRecorded {
				continue
			}
			key := namesakesKey{had.name, m.ids[0].namespace, m.now.Namespace, m.now.Gvk}
			if sets[key] == nil {
				sets[key] = &namesakes{name: had.name}
				r.add(sets[key], m.id().namespace)
			}
			if set := sets[key]; len(set.members) == 0 || set.members[len(set.members)-1] != m {
				set.members = append(set.members, m)
			}
		}
		if m.ids == nil || m.now.IsClusterScoped() {
			continue
		}
		if move := [2]string{m.ids[0].namespace, m.now.Namespace}; !hasNative[move] {
			r.natives[move[0]], hasNative[move] = append(r.natives[move[0]], m), !m.mayBeDeleted
		}
	}
	return r, nil
}

func (r *referrals) add(set *namesakes, namespace string) {
	if r.byName[set.name] == nil {
		r.byName[set.name] = map[string][]*namesakes{}
	}
	r.byName[set.name][namespace] = append(r.byName[set.name][namespace], set)
}

// of returns, in order, the members that must be there for a referrer's references to come out as in a whole build.
func (r *referrals) of(referrer *member) []*member {
	if referrer.ids == nil {
		return nil
	}
	var found []*member
	sight := sightOf(referrer)
	// Kustomize may follow one field twice, so a referral's last name is looked up too.
	for pending, seen := r.namesIn(referrer), map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		for _, set := range sight.among(r.byName[pending[0]]) {
			for _, m := range set.meantBy(referrer) {
				found, pending = append(found, m), append(pending, m.now.Name)
				// A reference that states a namespace means objects that started there, and those
				// that ended there only if it sees none of any kind or name that did.
				if ended := m.id().namespace; ended != m.ids[0].namespace {
					found = append(found, filter(r.natives[ended], sight.sees)...)
				}
			}
		}
	}
	return inOrder(found)
}

func inOrder(members []*member) []*member {
	slices.SortFunc(members, func(a, b *member) int { return a.order - b.order })
	return slices.Compact(members)
}

// namesIn returns the former names that a member's fields could hold.
func (r *referrals) namesIn(m *member) (names []string) {
	if m.unbounded {
		return slices.Collect(maps.Keys(r.byName))
	}
	for word := range m.words {
		if r.byName[word] != nil {
			names = append(names, word)
		}
	}
	joined, known := r.containing[m.joiners]
	if !known {
		for name := range r.byName {
			if strings.ContainsAny(name, m.joiners) {
				joined = append(joined, name)
			}
		}
		r.containing[m.joiners] = joined
	}
	return append(names, joined...)
}

// meantBy leaves out those with other prefixes or suffixes, but only if one with the referrer's is sure to be there.
// For kustomize ignores prefixes and suffixes when it has just one object to choose from.
func (n *namesakes) meantBy(referrer *member) []*member {
	if len(n.members) == 1 {
		return n.members
	}
	if n.byPrefixes == nil {
		n.byPrefixes = newAffixIndex(n.members, func(m *member) []string { return m.prefixes })
		n.bySuffixes = newAffixIndex(n.members, func(m *member) []string { return m.suffixes })
	}
	fewest, count := n.byPrefixes.alike(referrer.prefixes)
	if others, fewer := n.bySuffixes.alike(referrer.suffixes); fewer < count {
		fewest = others
	}
	alike := filter(slices.Concat(fewest...), func(m *member) bool {
		return endAlike(m.prefixes, referrer.prefixes) && endAlike(m.suffixes, referrer.suffixes)
	})
	if slices.ContainsFunc(alike, func(m *member) bool {
		return !m.mayBeDeleted && slices.ContainsFunc(m.ids[:len(m.ids)-1], func(had id) bool { return had.name == n.name })
	}) {
		return alike
	}
	return n.members
}

func endAlike(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[len(a)-shared:], b[len(b)-shared:])
}

// affixIndex spares each use of a base from being compared with every other use.
// It has members by all their affixes, and by each shorter end of those.
type affixIndex struct{ whole, ending map[string][]*member }

func newAffixIndex(members []*member, affixesOf func(*member) []string) *affixIndex {
	x := &affixIndex{map[string][]*member{}, map[string][]*member{}}
	for _, m := range members {
		affixes := affixesOf(m)
		all := strings.Join(affixes, ",")
		x.whole[all] = append(x.whole[all], m)
		for i := range affixes {
			end := strings.Join(affixes[i+1:], ",")
			x.ending[end] = append(x.ending[end], m)
		}
	}
	return x
}

// alike returns, in several lists, the members for whose affixes endAlike is true.
func (x *affixIndex) alike(affixes []string) (lists [][]*member, count int) {
	lists = [][]*member{x.ending[strings.Join(affixes, ",")]}
	for i := range len(affixes) + 1 {
		lists = append(lists, x.whole[strings.Join(affixes[i:], ",")])
	}
	for _, list := range lists {
		count += len(list)
	}
	return lists, count
}

// sight holds the namespaces whose objects a member can refer to. It is nil for all of them.
type sight map[string]bool

func sightOf(m *member) sight {
	// A binding also sees the namespaces of its subjects.
	binding := m.now.Kind == "RoleBinding"
	if m.now.IsClusterScoped() || binding && (m.joiners != "" || m.unbounded) {
		return nil
	}
	s := sight{m.id().namespace: true, resid.TotallyNotANamespace: true}
	if binding {
		for word := range m.words {
			s[resid.ResId{Namespace: word}.EffectiveNamespace()] = true
		}
	}
	return s
}

func (s sight) sees(m *member) bool { return s == nil || s[m.id().namespace] }

func (s sight) among(byNamespace map[string][]*namesakes) (seen []*namesakes) {
	if s == nil {
		return slices.Concat(slices.Collect(maps.Values(byNamespace))...)
	}
	for namespace := range s {
		seen = append(seen, byNamespace[namespace]...)
	}
	return seen
}
