package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// clustersHere stands in a risk's message for all the clusters that share it.
const clustersHere Sentence = "\x03"

// risks collects risks, and says each once for all the clusters that share it.
type risks struct {
	all   []Risk
	index map[Sentence]int
}

func (found *risks) add(kind RiskKind, cluster, format string, args ...any) {
	message := Sentence(fmt.Sprintf(format, args...))
	i, known := found.index[message]
	if !known {
		if found.index == nil {
			found.index = map[Sentence]int{}
		}
		i, found.index[message] = len(found.all), len(found.all)
		found.all = append(found.all, Risk{Kind: kind, Message: message})
	}
	if cluster != "" {
		found.all[i].Clusters = append(found.all[i].Clusters, cluster)
	}
}

// list returns the risks, gravest first.
func (found *risks) list() []Risk {
	order := []RiskKind{RiskBase, RiskOwnership, RiskSecrets, RiskData, RiskGuardrail, RiskPods, RiskRights, RiskHeld, RiskPrune}
	list := append([]Risk{}, found.all...)
	for i := range list {
		list[i].Clusters = slices.Compact(list[i].Clusters)
		list[i].Message = Sentence(strings.Replace(string(list[i].Message), string(clustersHere), string(names(list[i].Clusters, 8)), 1))
	}
	slices.SortStableFunc(list, func(a, b Risk) int { return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind)) })
	return list
}

func (found *risks) ofDocuments(before, after *fleet.Fleet, changes []Change) {
	if before.Name != "" && before.Name != after.Name {
		found.add(RiskOwnership, "", "The fleet is renamed from %s to %s. Each cluster refuses the new name until a run with --adopt.", name(before.Name), name(after.Name))
	}
	for _, c := range changes {
		switch spec := slices.DeleteFunc(slices.Clone(c.Fields), isMetadata); {
		case c.Kind == "Guardrail" && c.Action == Prune:
			found.add(RiskGuardrail, "", "Guardrail %s is removed.", name(c.Name))
		case c.Kind == "Guardrail" && len(spec) > 0:
			found.add(RiskGuardrail, "", "Guardrail %s changes (%s).", name(c.Name), paths(spec))
		case c.Kind == "OffloadPolicy" && c.Action == Update:
			found.ofPolicy(before.Policy(c.Name), after.Policy(c.Name))
		}
	}
	found.ofSharing(before, after)
}

func (found *risks) ofPolicy(before, after *fleet.Policy) {
	these := namespaces(slices.Clone(after.Namespaces))
	if before.PodSelector != nil && identity(before.PodSelector) != identity(after.PodSelector) {
		found.add(RiskSecrets, "", "Other pods of %s at %s may now leave home, and take their Secrets: the podSelector changes.", these, name(after.Home))
	}
	if before.APIAccess != fleet.APIAccessHome && after.APIAccess == fleet.APIAccessHome {
		found.add(RiskSecrets, "", "Hosts now get tokens for the API server of %s, for the accounts of %s: apiAccess becomes Home.", name(after.Home), these)
	}
	if before.NamespaceMapping != after.NamespaceMapping {
		found.add(RiskPods, "", "New pods of %s at %s start in another namespace of their host, away from the volumes there: namespaceMapping changes.", these, name(after.Home))
	}
}

func isMetadata(field object.FieldChange) bool {
	return strings.HasPrefix(field.Path, "labels") || strings.HasPrefix(field.Path, "annotations")
}

func paths(fields []object.FieldChange) Sentence {
	var list []string
	for _, field := range fields {
		list = append(list, field.Path)
	}
	return names(list, 5)
}

func (found *risks) ofCluster(c *cluster, isHost bool) {
	if c.after == nil {
		return
	}
	if problem := c.baseProblems[""]; problem != "" {
		found.add(RiskBase, c.name, "The base does not build for %s (%s), so all there is shown as new, and what is pruned is not shown.", clustersHere, name(problem))
	}
	if c.before != nil && isHost && c.before.State != c.after.State {
		switch c.after.State {
		case fleet.Draining:
			found.add(RiskPods, c.name, "All offloaded pods in %s are drained: evicted, for their controllers to replace elsewhere.", clustersHere)
		case fleet.Lost:
			found.add(RiskPods, c.name, "All offloaded pods in %s are given up as Lost, and force-deleted at home. Any that still run there may then run twice.", clustersHere)
		default:
		}
	}
	switch becomesAlways := c.before != nil && c.before.Prune != object.PruneAlways && c.after.Prune == object.PruneAlways; {
	case becomesAlways && c.before.Prune == object.PruneNever:
		found.add(RiskData, c.name, "From here on, all that leaves Git is deleted in %s, volumes and Namespaces too: prune becomes Always.", clustersHere)
	case becomesAlways:
		found.add(RiskData, c.name, "All that earlier revisions held back in %s is deleted, volumes and Namespaces too: prune becomes Always.", clustersHere)
	}
}

func (found *risks) ofRights(c *cluster) {
	for _, rights := range c.Rights {
		if rights.Gained && !rights.Own {
			found.add(RiskRights, c.name, "In %s, %s.", clustersHere, rights.sentence(10))
		}
	}
}

// titles names the changes that match.
func titles(changes []Change, match func(Change) bool) (list []string) {
	for _, change := range changes {
		if match(change) {
			list = append(list, change.title())
		}
	}
	return list
}

// cause is why an object stays, and under which prune mode.
type cause struct {
	text string
	mode object.PruneMode
}

// byWhy names the changes that match, for each cause in turn.
func byWhy(changes []Change, match func(Change) bool) iter.Seq2[cause, []string] {
	return func(yield func(cause, []string) bool) {
		seen := map[cause]bool{}
		for _, first := range changes {
			why := cause{first.Why, first.mode}
			if seen[why] || !match(first) {
				continue
			}
			seen[why] = true
			if !yield(why, titles(changes, func(o Change) bool { return cause{o.Why, o.mode} == why && match(o) })) {
				return
			}
		}
	}
}

// heldForClaims is true of a held object whose kind does not show a reviewer that data is at stake.
func heldForClaims(o Change) bool { return o.Action == Hold && o.loss != noLoss && o.loss != ownData }

func (found *risks) ofData(c *cluster) {
	say := func(format string, match func(Change) bool) {
		if list := titles(c.Objects, match); list != nil {
			found.add(RiskData, c.name, format, clustersHere, names(list, 8))
		}
	}
	say("Data is deleted in %s, with %s.", func(o Change) bool { return o.Action == Prune && o.loss != noLoss && o.loss != mayOwnClaims })
	say("Data is deleted in %s, as %s scales down: whenScaled is Delete, which no prune mode holds back.", func(o Change) bool { return o.dropsClaims })
	say("Data is deleted in %s if an immutable field changes in %s, which a mark then has deleted and made again.", func(o Change) bool { return o.Action == Update && o.loss != noLoss })
	asksForStorage := func(o Change) bool { return o.Action == Prune && o.loss == mayOwnClaims }
	say("Data may be deleted in %s, with the claims that belong to %s.", func(o Change) bool { return asksForStorage(o) && o.mode == object.PruneAlways })
	say("In %s, claims may belong to %s. What owns one is held back, and the rest is deleted.", func(o Change) bool { return asksForStorage(o) && o.mode != object.PruneAlways })
	for why, held := range byWhy(c.Objects, heldForClaims) {
		found.add(RiskData, c.name, "In %s, data would go with %s, which prune: %s holds back: %s.", clustersHere, names(held, 8), why.mode, why.text)
	}
}

func (found *risks) ofObjects(c *cluster) {
	var pruned, nodes, tainted []string
	for _, o := range c.Objects {
		switch {
		case o.Action == Prune && o.loss == noLoss && !o.generated:
			pruned = append(pruned, o.title())
		case o.Action == Prune && o.Kind == "Node":
			nodes = append(nodes, o.Name)
		case o.Kind == "Node" && slices.ContainsFunc(o.Fields, addsEvictingTaint):
			tainted = append(tainted, o.Name)
		}
	}
	if tainted != nil {
		found.add(RiskPods, c.name, "In %s, a new NoExecute taint evicts the pods that do not tolerate it from %s.", clustersHere, names(tainted, 8))
	}
	if nodes != nil {
		found.add(RiskPods, c.name, "In %s, these virtual nodes are cordoned, and deleted once their pods have gone: %s.", clustersHere, names(nodes, 8))
	}
	for why, held := range byWhy(c.Objects, func(o Change) bool { return o.Action == Hold && !heldForClaims(o) }) {
		found.add(RiskHeld, c.name, "In %s, prune: %s holds back %s: %s.", clustersHere, why.mode, names(held, 5), why.text)
	}
	for why, released := range byWhy(c.Objects, func(o Change) bool { return o.Action == Leave && o.leavesGit && !o.generated }) {
		found.add(RiskHeld, c.name, "In %s, Exclave stops managing %s, and no later commit deletes it: %s.", clustersHere, names(released, 5), why.text)
	}
	if rerun := titles(c.Objects, func(o Change) bool { return o.Recreate == RecreateAlways }); rerun != nil {
		found.add(RiskPods, c.name, "Deleted and run again in %s: %s.", clustersHere, names(rerun, 5))
	}
	if pruned != nil {
		found.add(RiskPrune, c.name, "Deleted in %s: %s.", clustersHere, names(pruned, 5))
	}
}

func addsEvictingTaint(field object.FieldChange) bool {
	return strings.HasPrefix(field.Path, "spec.taints") && strings.Count(string(field.To), "NoExecute") > strings.Count(string(field.From), "NoExecute")
}
