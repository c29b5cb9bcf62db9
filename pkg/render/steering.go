package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// steeringRules returns a rule for each of a home's policies that covers a namespace, or may come to.
func (r *renderer) steeringRules(home string) []contract.SteeringRule {
	carriers := map[string][]fleet.Link{}
	for _, l := range link.From(r.Fleet, home) {
		for _, policy := range l.Policies {
			carriers[policy] = append(carriers[policy], l)
		}
	}
	var rules []contract.SteeringRule
	for i := range r.Fleet.Policies {
		p := &r.Fleet.Policies[i]
		if p.Home != home || len(r.namespacesOf(p)) == 0 && !link.HasGlobs(p) {
			continue
		}
		rule := contract.SteeringRule{
			Policy:          p.Name,
			Namespaces:      r.namespacesOf(p),
			PodSelector:     p.PodSelector,
			Placement:       contract.Placement(p.Placement),
			KeepTogether:    p.KeepTogether,
			OnDisconnect:    contract.OnDisconnect(p.OnDisconnect),
			RescheduleAfter: p.RescheduleAfter,
			Scheduling:      contract.SchedulingHome,
			YieldsTo:        p.YieldsTo,
		}
		if p.Placement == fleet.HostsOnly && p.Reflect != nil {
			rule.GangScheduler = p.HostSchedulerName
		}
		if link.HasGlobs(p) {
			rule.Globs = slices.DeleteFunc(slices.Clone(p.Namespaces), func(name string) bool { return !glob.Is(name) })
			rule.LongestMatch = validation.DNS1123LabelMaxLength - len(p.HostNamespace(""))
		}
		rule.Placing = placing(r.Fleet, p, carriers[p.Name])
		if links := carriers[p.Name]; len(links) == 1 {
			rule.Scheduling = contract.Scheduling(r.Fleet.Peering(links[0].Peering).Scheduling)
			if p.Placement == fleet.HostsOnly && p.APIAccess == fleet.APIAccessHome {
				rule.ServedBy = contract.LinkID(home, links[0].Host)
			}
		}
		rules = append(rules, rule)
	}
	// Only the order of rules that yield matters, so a home without any keeps its order by name.
	if slices.ContainsFunc(rules, func(rule contract.SteeringRule) bool { return rule.YieldsTo != nil }) {
		slices.SortFunc(rules, func(a, b contract.SteeringRule) int {
			return fleet.ByPrecedence(r.Fleet.Policy(a.Policy), r.Fleet.Policy(b.Policy))
		})
	}
	return rules
}

// steering is what the agent that serves a home's webhook reads.
func (r *renderer) steering(home *fleet.Cluster, site webhookSite) *contract.Steering {
	s := &contract.Steering{Version: contract.SteeringVersion, Home: home.Name, Rules: r.steeringRules(home.Name)}
	if site.link != nil {
		s.Link, s.External, s.Optional = contract.LinkID(home.Name, site.link.Host), site.link.AgentCluster == "", site.inHost
		if !s.External {
			s.Address = r.Fleet.Cluster(site.cluster).Address
		}
	}
	return s
}

func steeringConfig(s *contract.Steering) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: contract.Namespace,
			Name:      contract.SteeringName(s.Home),
			Labels:    map[string]string{contract.ConfigLabel: contract.SteeringConfig},
		},
		Data: map[string]string{contract.SteeringKey: contract.ConfigText(s)},
	}
}
