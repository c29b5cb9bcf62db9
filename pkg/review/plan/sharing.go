package plan

import (
	"slices"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// ofSharing adds the pods that can go somewhere new although their namespace could
// already, which happens where several policies cover it.
func (found *risks) ofSharing(before, after *fleet.Fleet) {
	was, is := hostsByPolicy(before), hostsByPolicy(after)
	for i := range after.Policies {
		p := &after.Policies[i]
		old := before.Policy(p.Name)
		hosts := is[p.Name]
		if old != nil && slices.Equal(old.Namespaces, p.Namespaces) {
			hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(was[p.Name], host) })
		}
		if hosts = reachedByOthers(before, was, p, hosts); hosts != nil {
			found.add(RiskSecrets, "", "Other pods of %s at %s may now reach %s, and take their Secrets: those of OffloadPolicy %s.",
				namespaces(slices.Clone(p.Namespaces)), name(p.Home), names(hosts, 8), name(p.Name))
		}
		if old == nil || is[p.Name] == nil {
			continue
		}
		for _, other := range old.YieldsTo {
			if a, b := before.Policy(other), after.Policy(other); !slices.Contains(p.YieldsTo, other) || !takesAsMuch(a, b) {
				found.add(RiskSecrets, "", "Pods that OffloadPolicy %s took at %s may now fall to %s, and reach %s with their Secrets.",
					name(other), name(p.Home), name(p.Name), names(is[p.Name], 8))
			}
		}
	}
}

// reachedByOthers returns those of the hosts to which another policy sent other pods of p's namespaces.
func reachedByOthers(f *fleet.Fleet, hostsOf map[string][]string, p *fleet.Policy, hosts []string) (reached []string) {
	for i := 0; len(hosts) > 0 && i < len(f.Policies); i++ {
		other := &f.Policies[i]
		if other.Name == p.Name || other.Home != p.Home || identity(other.PodSelector) == identity(p.PodSelector) || !shareNamespace(p, other) {
			continue
		}
		for _, host := range hosts {
			if slices.Contains(hostsOf[other.Name], host) && !slices.Contains(reached, host) {
				reached = append(reached, host)
			}
		}
	}
	return reached
}

func shareNamespace(a, b *fleet.Policy) bool {
	return slices.ContainsFunc(a.Namespaces, func(one string) bool {
		return slices.ContainsFunc(b.Namespaces, func(other string) bool { return glob.Common(one, other) != "" })
	})
}

func takesAsMuch(before, after *fleet.Policy) bool {
	return identity(before.PodSelector) == identity(after.PodSelector) &&
		!slices.ContainsFunc(before.Namespaces, func(pattern string) bool { return !slices.Contains(after.Namespaces, pattern) })
}

func hostsByPolicy(f *fleet.Fleet) map[string][]string {
	hosts := map[string][]string{}
	for _, link := range f.Links {
		for _, policy := range link.Policies {
			hosts[policy] = append(hosts[policy], link.Host)
		}
	}
	return hosts
}
