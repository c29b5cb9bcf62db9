package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/glob"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// Text says where the pods run, what they reach, and what rules out each other cluster.
func (n *Namespace) Text() string {
	var t page
	if len(n.routes) == 0 {
		t.line("%s", n.staysHome())
	}
	for i, r := range n.routes {
		if i > 0 {
			t.line("")
		}
		n.describe(&t, r)
	}
	return t.String()
}

func (n *Namespace) staysHome() string {
	var known []string
	for _, p := range n.fleet.Policies {
		if p.Covers(n.name) {
			return fmt.Sprintf("The namespace %s has no route to the chosen clusters.", n.name)
		}
		known = append(known, p.Namespaces...)
	}
	message := fmt.Sprintf("No OffloadPolicy covers the namespace %s, so its pods stay where they are created", n.name)
	if hint := spelling.Hint(n.name, known); hint != "" {
		return message + hint
	}
	return message + "."
}

func (n *Namespace) describe(t *page, r route) {
	p := r.policy
	t.line("Namespace %s of %s, under OffloadPolicy %s (%s)", r.namespace, p.Home, p.Name, p.Position)
	if r.arrivedFrom != "" {
		t.line("  Pods that arrive from %s travel on from here.", r.arrivedFrom)
	}
	t.section("Pods", podsOf(p.PodSelector, n.otherPods(r)))
	for _, name := range p.YieldsTo {
		if other := n.fleet.Policy(name); other.Covers(r.namespace) {
			t.section("", fmt.Sprintf("except those that OffloadPolicy %s takes (%s)", name, other.Position))
		}
	}
	if len(p.KeepTogether) > 0 {
		t.section("", "those that share a value of "+strings.Join(p.KeepTogether, " or ")+" go to one host")
	}
	t.section("Can run in", n.places(r)...)
	growth, priority := n.capacity(r)
	t.section("Can add", growth...)
	t.section("Priority", priority...)
	t.section("In order", preferred(r)...)
	if p.WaitForRoom != nil {
		t.section("If full", "a pod that has waited "+p.WaitForRoom.Duration.String()+" in a host goes to another that has room")
	}
	t.section("Ruled out", n.refusals(r)...)
	t.section("Can reach", reach(p)...)
	t.section("If cut off", onDisconnect(p))
	for _, g := range n.fleet.Guardrails {
		if !g.GuardsPolicies() {
			continue
		}
		if g.Namespaces == nil || slices.ContainsFunc(g.Namespaces, func(pattern string) bool { return glob.Match(pattern, r.namespace) }) {
			t.section("Guardrail", fmt.Sprintf("%s (%s)", g.Name, g.Position))
		}
	}
}

// otherPods says what becomes of the namespace's pods that a route's policy does not select.
func (n *Namespace) otherPods(r route) string {
	if slices.ContainsFunc(n.fleet.Policies, func(p fleet.Policy) bool {
		return p.Name != r.policy.Name && p.Home == r.policy.Home && p.Covers(r.namespace)
	}) {
		return "follow another policy, or stay at home"
	}
	return "stay at home"
}

// notAtHome says why the pods cannot run at home, if they cannot.
func (n *Namespace) notAtHome(p *fleet.Policy) string {
	if home := n.fleet.Cluster(p.Home); !home.RunsPods {
		return fmt.Sprintf("%s: the home runs no pods", home.Position)
	}
	if p.Placement == fleet.HostsOnly {
		return fmt.Sprintf("%s: the placement is HostsOnly", p.PlacementPosition)
	}
	return ""
}

func (n *Namespace) places(r route) []string {
	var lines []string
	if p := r.policy; n.notAtHome(p) == "" && p.Placement == fleet.PreferHome {
		lines = append(lines, p.Home+", its home, which is tried first")
	} else if n.notAtHome(p) == "" {
		lines = append(lines, p.Home+", its home")
	}
	if r.allowed != nil {
		lines = append(lines, listed(r.allowed)+", in the namespace "+r.policy.HostNamespace(r.namespace))
	}
	if lines == nil {
		return []string{"none of these clusters"}
	}
	return lines
}

// preferred lists a route's hosts as preferHosts orders them.
func preferred(r route) (lines []string) {
	for place := 1; len(r.policy.PreferHosts) > 0 && place <= len(r.policy.PreferHosts)+1; place++ {
		hosts := slices.DeleteFunc(slices.Clone(r.allowed), func(host *fleet.Cluster) bool { return r.policy.Preference(host) != place })
		if len(hosts) > 0 {
			lines = append(lines, fmt.Sprintf("%d. %s", len(lines)+1, listed(hosts)))
		}
	}
	return lines
}

func (n *Namespace) refusals(r route) []string {
	var lines []string
	if why := n.notAtHome(r.policy); why != "" {
		lines = append(lines, r.policy.Home, "  "+why)
	}
	for _, group := range alike(r.ruledOut) {
		clusters, why := summarize(group)
		lines = append(lines, listed(clusters), fmt.Sprintf("  %s: %s", group[0].at, why))
	}
	return lines
}

// alike groups the clusters that one line rules out for one reason.
func alike(verdicts []verdict) [][]verdict {
	return groups(verdicts, func(v verdict) string { return v.at.String() + v.reason })
}

func summarize(group []verdict) (clusters []*fleet.Cluster, why string) {
	for _, v := range group {
		clusters = append(clusters, v.cluster)
	}
	switch details := distinct(group, func(v verdict) string { return v.detail }); {
	case len(details) > 1 || details[0] == "":
		return clusters, group[0].reason
	case len(group) == 1:
		return clusters, group[0].reason + ", and it " + details[0]
	default:
		return clusters, group[0].reason + ", and each " + details[0]
	}
}

func listed(clusters []*fleet.Cluster) string {
	if len(clusters) <= mostSingleClusters {
		return strings.Join(namesOf(clusters), ", ")
	}
	return some(namesOf(clusters))
}

func apiServer(p *fleet.Policy) string {
	switch {
	case p.APIAccess == fleet.APIAccessHome:
		return "the API server of " + p.Home + ", with the rights that they have there"
	case p.APIAccess == fleet.APIAccessNone:
		return "no API server"
	case !p.RBAC.Mirror:
		return "the host's API server, with no mirrored rights"
	case p.RBAC.From == fleet.RBACFromLive:
		return "the host's API server, with rights mirrored from the cluster " + p.Home
	default:
		return "the host's API server, with rights mirrored from the manifests of " + p.Home
	}
}

func reach(p *fleet.Policy) []string {
	lines := []string{apiServer(p), "the Secrets and ConfigMaps that they use, which are copied to their host"}
	if len(p.Services) > 0 {
		lines = append(lines, "the home's Services "+strings.Join(distinct(p.Services, func(s fleet.Service) string { return s.Namespace + "/" + s.Name }), ", "))
	}
	if len(p.Reflect) > 0 {
		lines = append(lines, "copies of each "+strings.Join(distinct(p.Reflect, reflected), ", "))
	}
	return lines
}

func reflected(k fleet.ReflectedKind) string {
	if k.Kind == contract.PodGroupKind {
		return k.Kind + " that they belong to"
	}
	return k.Kind
}

func onDisconnect(p *fleet.Policy) string {
	after := strings.Replace(p.RescheduleAfter.Duration.String(), "m0s", "m", 1)
	switch p.OnDisconnect {
	case fleet.OnDisconnectKeep:
		return "they keep running, and are not replaced"
	case fleet.OnDisconnectReschedule:
		return "they are replaced elsewhere after " + after + ", except a StatefulSet's"
	default:
		return "they are replaced elsewhere after " + after + ", except a StatefulSet's and those that run to completion"
	}
}
