package netpol

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object/labelselector"
)

const (
	// SourceAnnotation names the home's policy that one of Exclave's was made from.
	SourceAnnotation = contract.KeyPrefix + "policy"
	// versionAnnotation holds that policy's UID and generation, on a copy.
	versionAnnotation = contract.KeyPrefix + "policy-version"
)

// Plan is what a link keeps in one of its mapped namespaces.
type Plan struct {
	Policies []*Policy
	Problems []Problem
}

// Problem is something that a host cannot do for one of the home's policies.
type Problem struct {
	Policy  *Policy
	Message string
	Effect  Effect
	// among narrows the policy's pods to those that the problem is about, by their labels in the host.
	among metav1.LabelSelector
}

// Effect says what a problem means for a policy's new pods.
type Effect string

// The effects.
const (
	// Unhonoured pods wait until somebody acts.
	Unhonoured Effect = "Unhonoured"
	// Pending pods wait for news from home.
	Pending Effect = "Pending"
	// Narrowed pods run, and the host refuses some calls that home would allow.
	Narrowed Effect = "Narrowed"
)

// Selects reports whether a policy applies to a pod with these labels.
func Selects(p *Policy, labels map[string]string) bool {
	return labelselector.Matches(&p.Spec.PodSelector, labels)
}

// Holds returns the problem for which a new pod must wait, given its labels at home and in the host, or nil.
func (p Plan) Holds(home, host map[string]string) *Problem {
	for i, problem := range p.Problems {
		if problem.Effect != Narrowed && Selects(problem.Policy, home) && labelselector.Matches(&problem.among, host) {
			return &p.Problems[i]
		}
	}
	return nil
}

// Plan returns the policies that a link should have in the host, given those that it
// has there and the host's own.
func (s *Site) Plan(existing, hostsOwn []*Policy) Plan {
	var plan Plan
	var isolated []metav1.LabelSelector
	for _, p := range sorted(s.Home.Policies(s.Offload.Namespace)) {
		for _, d := range slices.Compact(slices.Sorted(slices.Values(p.Spec.PolicyTypes))) {
			t := &translation{Site: s, policy: p, direction: d}
			if pods, possible := t.pods(&p.Spec.PodSelector); possible {
				plan.add(t, pods, existing, hostsOwn)
				if d == ingress {
					isolated = append(isolated, pods)
				}
			}
			if t.problem != "" {
				plan.Problems = append(plan.Problems, Problem{Policy: p, Message: t.problem, Effect: Unhonoured})
			}
		}
	}
	if s.Link.Host.Shared {
		plan.isolate(s, isolated)
	}
	whole := plan.Policies
	plan.Policies = nil
	for _, p := range whole {
		pieces, fits := giveWay(p, hostsOwn)
		plan.Policies = append(plan.Policies, pieces...)
		if !fits {
			plan.tooMany(s)
		}
	}
	return plan
}

func (p *Plan) add(t *translation, pods metav1.LabelSelector, existing, hostsOwn []*Policy) {
	copied := t.newPolicy("exclave-"+t.policy.Name, pods, t.direction, t.rules())
	version := fmt.Sprint(t.policy.UID, "/", t.policy.Generation)
	copied.Annotations = map[string]string{SourceAnnotation: t.policy.Name, versionAnnotation: version}
	copies := []*Policy{copied}
	if t.incomplete {
		p.Problems = append(p.Problems, Problem{Policy: t.policy, Effect: Pending, Message: "the addresses of its peers have not come from " + t.Link.Home.Name + " yet"})
		// The addresses that an earlier leader wrote are better than none.
		if earlier := slices.DeleteFunc(slices.Clone(existing), func(old *Policy) bool {
			return old.Annotations[versionAnnotation] != version || !isolates(old, t.direction)
		}); len(earlier) > 0 {
			copies = earlier
		}
	}
	p.Policies = append(p.Policies, copies...)

	for _, theirs := range sorted(hostsOwn) {
		if !isolates(theirs, t.direction) || !overlap(pods, theirs.Spec.PodSelector) {
			continue
		}
		problem := Problem{Policy: t.policy, among: theirs.Spec.PodSelector}
		subject := fmt.Sprintf("%s's own NetworkPolicy %s/%s governs the %s of the same pods", t.Link.Host.Name, theirs.Namespace, theirs.Name, strings.ToLower(string(t.direction)))
		switch {
		case len(rulesOf(theirs, t.direction)) > 0:
			problem.Effect, problem.Message = Unhonoured, subject+", and may allow what this one refuses; remove either, or have the host's leave out pods with the label "+contract.LinkLabel
		case len(rulesOf(t.policy, t.direction)) > 0:
			problem.Effect, problem.Message = Narrowed, subject+", and refuses what this one allows"
		default:
			continue
		}
		p.Problems = append(p.Problems, problem)
	}
}

// isolate keeps a host's other homes from those of the link's pods that the home's
// policies leave open. It must select no others, since what it allows would add to theirs.
func (p *Plan) isolate(s *Site, isolated []metav1.LabelSelector) {
	open, fits := subtract(*labelled(contract.LinkLabel, s.Link.ID), isolated)
	if !fits {
		p.tooMany(s)
	}
	for _, pods := range open {
		// The dot keeps a piece's name from being that of any copy.
		piece := s.newPolicy("exclave.isolation", pods, ingress, []rule{{peers: s.allButOtherHomes()}})
		if len(open) == 1 {
			piece.Name = contract.IsolationName
		}
		p.Policies = append(p.Policies, piece)
	}
}

func (p *Plan) tooMany(s *Site) {
	p.Problems = append(p.Problems, Problem{
		Policy: &Policy{}, Effect: Unhonoured,
		Message: fmt.Sprintf("the namespace's policies select by so many labels that one would take over %d copies in %s; select by fewer", mostPieces, s.Link.Host.Name),
	})
}

func (s *Site) newPolicy(stem string, pods metav1.LabelSelector, d direction, rules []rule) *Policy {
	return &Policy{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Offload.HostNamespace, Name: name(stem, d, digest(pods)),
			Labels: map[string]string{contract.LinkLabel: s.Link.ID, contract.NamespaceLabel: s.Offload.Namespace},
		},
		Spec: specOf(pods, d, rules),
	}
}

// GiveWay returns a link's policies less the pods that the host's own govern. It needs nothing of home's.
func GiveWay(ours, hostsOwn []*Policy) []*Policy {
	var all []*Policy
	for _, p := range ours {
		pieces, _ := giveWay(p, hostsOwn)
		all = append(all, pieces...)
	}
	return all
}

// giveWay exists because policies add up: what one of ours allowed, the host could not refuse.
func giveWay(p *Policy, hostsOwn []*Policy) (pieces []*Policy, fits bool) {
	var governed []metav1.LabelSelector
	d := p.Spec.PolicyTypes[0]
	for _, theirs := range sorted(hostsOwn) {
		if isolates(theirs, d) && overlap(p.Spec.PodSelector, theirs.Spec.PodSelector) {
			governed = append(governed, theirs.Spec.PodSelector)
		}
	}
	if len(governed) == 0 || len(rulesOf(p, d)) == 0 {
		return []*Policy{p}, true
	}
	piece := func(pods metav1.LabelSelector, rules []rule) *Policy {
		return &Policy{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name(p.Name, d, digest(pods)), Labels: p.Labels, Annotations: p.Annotations},
			Spec:       specOf(pods, d, rules),
		}
	}
	left, fits := subtract(p.Spec.PodSelector, governed)
	if !fits {
		return []*Policy{piece(p.Spec.PodSelector, nil)}, false
	}
	for _, pods := range left {
		pieces = append(pieces, piece(pods, rulesOf(p, d)))
	}
	return pieces, true
}

func sorted(policies []*Policy) []*Policy {
	return slices.SortedFunc(slices.Values(policies), func(a, b *Policy) int { return strings.Compare(a.Name, b.Name) })
}
