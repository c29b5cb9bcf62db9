package pods

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// terms are alternatives. One empty term allows every node, and no terms allow none.
type terms []corev1.NodeSelectorTerm

func (t terms) and(others terms) terms {
	var product terms
	for _, a := range t {
		for _, b := range others {
			product = append(product, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions),
				MatchFields:      slices.Concat(a.MatchFields, b.MatchFields),
			})
		}
	}
	return product
}

func isEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions)+len(term.MatchFields) == 0
}

func labelTerm(labels map[string]string) corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{labels[key]}})
	}
	return term
}

func selectorTerms(selector contract.NodeSelector) terms {
	term := labelTerm(selector.MatchLabels)
	for _, e := range selector.MatchExpressions {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values})
	}
	if len(selector.Names) == 0 {
		return terms{term}
	}
	var named terms // A field requirement takes one value only.
	for _, name := range selector.Names {
		named = append(named, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{name}},
		}})
	}
	return named.and(terms{term})
}

// target is a virtual node, with the labels that it has whatever is behind it. One
// with no name stands for all of a link's PerNode nodes.
type target struct {
	node    corev1.Node
	members terms
}

func targets(config *contract.Link) []target {
	counted := selectorTerms(nodes.Counted(config))
	newTarget := func(name, pool string, members terms) target {
		return target{corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: config.NodeLabels(name, pool)}}, members}
	}
	var all []target
	switch config.Nodes.Mode {
	case contract.NodesAggregate:
		all = append(all, newTarget(contract.AggregateNodeName(config.Host.Name), "", counted))
	case contract.NodesPool:
		for _, pool := range config.Nodes.Pools {
			all = append(all, newTarget(contract.PoolNodeName(config.Host.Name, pool.Name), pool.Name, counted.and(selectorTerms(pool.Selector))))
		}
	case contract.NodesPerNode:
		all = append(all, newTarget("", "", counted))
	}
	return all
}

// virtual reports whether only home has a node label, so that the host cannot judge it.
func (t target) virtual(key string) bool {
	if key == corev1.LabelHostname || key == metav1.ObjectNameField {
		return t.node.Name != ""
	}
	// One virtual node may stand for nodes of several platforms.
	_, own := t.node.Labels[key]
	return own && key != corev1.LabelOSStable && key != corev1.LabelArchStable || strings.HasPrefix(key, ownPrefix) || strings.HasPrefix(key, contract.PolicyLabelPrefix)
}

// translate judges what it can of a term, and returns the rest for the host's scheduler.
func (t target) translate(config *contract.Link, term corev1.NodeSelectorTerm) terms {
	here, there := t.divide(config, term)
	if !t.matches(here) {
		return nil
	}
	return t.members.and(terms{there})
}

func (t target) matches(term corev1.NodeSelectorTerm) bool {
	if isEmpty(term) {
		return true
	}
	ok, _ := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms{term}}).Match(&t.node)
	return ok
}

// divide returns the part of a term that is about the virtual node, and the part that is about host nodes.
func (t target) divide(config *contract.Link, term corev1.NodeSelectorTerm) (here, there corev1.NodeSelectorTerm) {
	split := func(requirements []corev1.NodeSelectorRequirement) (judged, passed []corev1.NodeSelectorRequirement) {
		for _, r := range requirements {
			if t.virtual(r.Key) {
				judged = append(judged, r)
				continue
			}
			if r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField {
				r.Values = slices.Clone(r.Values)
				for i, name := range r.Values {
					r.Values[i] = hostNodeName(config, name)
				}
			}
			passed = append(passed, r)
		}
		return judged, passed
	}
	here.MatchExpressions, there.MatchExpressions = split(term.MatchExpressions)
	here.MatchFields, there.MatchFields = split(term.MatchFields)
	return here, there
}

func hostNodeName(config *contract.Link, perNodeName string) string {
	return strings.TrimSuffix(perNodeName, config.PerNodeName(""))
}

// placeOnNodes confines a host pod to the nodes behind its virtual node. It never
// sets nodeName, so that the host's scheduler still checks taints and room.
func placeOnNodes(in Input, host *corev1.Pod) error {
	translate := unbound
	if in.Node != nil {
		translate = bound
	}
	required, preferred := translate(in)
	if len(required) == 0 && len(in.cordoned) > 0 {
		return allCordoned(in)
	}
	if len(required) == 0 {
		return link.Refuse("NoMatchingNode", "no node of %s matches the pod's node, nodeSelector and affinity; compare them with `kubectl get nodes --show-labels`", in.Link.Host.Name)
	}
	host.Spec.NodeName, host.Spec.NodeSelector = "", nil
	if host.Spec.Affinity == nil {
		host.Spec.Affinity = &corev1.Affinity{}
	}
	host.Spec.Affinity.NodeAffinity = nil
	if anywhere := slices.ContainsFunc(required, isEmpty); !anywhere || len(preferred) > 0 {
		host.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
		if !anywhere {
			host.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: required}
		}
	}
	return nil
}

// boundTarget returns the virtual node that a pod is on, and false if the link's config has no such node.
func boundTarget(in Input) (target, bool) {
	t := target{node: corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: in.Node.Name, Labels: nodes.OwnLabels(in.Link, in.Node)}}}
	if in.Link.Nodes.Mode == contract.NodesPerNode {
		t.members = selectorTerms(contract.NodeSelector{Names: []string{hostNodeName(in.Link, in.Node.Name)}})
		return t, in.Node.Labels[contract.ModeLabel] == string(contract.NodesPerNode)
	}
	for _, configured := range targets(in.Link) {
		if configured.node.Name == in.Node.Name {
			t.members = configured.members
			return t, true
		}
	}
	return t, false
}

// bound returns the node affinity for a pod that has a virtual node. Home has judged the pod's
// terms by that node's labels, which say too little: NotIn holds for any label that it lacks.
func bound(in Input) (required terms, preferred []corev1.PreferredSchedulingTerm) {
	t, ok := boundTarget(in)
	if !ok {
		return nil, nil
	}
	wished, wishes := nodeTerms(in.Home)
	var holding, all terms
	for _, term := range wished {
		here, there := t.divide(in.Link, term)
		if all = append(all, there); t.matches(here) {
			holding = append(holding, there)
		}
	}
	// A pod that has started stays on its node when that node's labels change.
	if len(holding) == 0 && made(in.Home) {
		holding = all
	}
	if slices.ContainsFunc(holding, isEmpty) {
		holding = terms{{}}
	}
	for _, wish := range wishes {
		if here, there := t.divide(in.Link, wish.Preference); t.matches(here) && !isEmpty(there) && in.Link.Nodes.Mode != contract.NodesPerNode {
			preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: wish.Weight, Preference: there})
		}
	}
	return t.members.and(holding), preferred
}

// unbound returns the node affinity for a pod that the host is to schedule.
func unbound(in Input) (required terms, preferred []corev1.PreferredSchedulingTerm) {
	wished, wishes := nodeTerms(in.Home)
	for _, t := range openTargets(in) {
		for _, term := range wished {
			required = append(required, t.translate(in.Link, term)...)
		}
		for _, wish := range wishes {
			for _, term := range slices.DeleteFunc(t.translate(in.Link, wish.Preference), isEmpty) {
				preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: wish.Weight, Preference: term})
			}
		}
	}
	return required, preferred
}

// openTargets leaves out the virtual nodes that are cordoned, as a scheduler at home would.
func openTargets(in Input) []target {
	all := slices.DeleteFunc(targets(in.Link), func(t target) bool { return slices.Contains(in.cordoned, t.node.Name) })
	if in.Link.Nodes.Mode == contract.NodesPerNode {
		for _, name := range in.cordoned {
			all[0].members = all[0].members.and(terms{{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{hostNodeName(in.Link, name)}},
			}}})
		}
	}
	return all
}

// checkCordons keeps back a pod that only cordoned nodes match. A host pod's affinity
// cannot change, so in the host it would still wait after they were uncordoned.
func checkCordons(in Input, hostNodes []*corev1.Node) error {
	matches := func(in Input) bool {
		required, _ := unbound(in)
		return slices.ContainsFunc(hostNodes, func(node *corev1.Node) bool {
			return slices.ContainsFunc(required, target{node: *node}.matches)
		})
	}
	uncordoned := in
	uncordoned.cordoned = nil
	if len(in.cordoned) > 0 && !matches(in) && matches(uncordoned) {
		return allCordoned(in)
	}
	return nil
}

func allCordoned(in Input) error {
	return link.Refuse("NoMatchingNode", "no node of %s that matches the pod takes new pods; run `kubectl uncordon %s`", in.Link.Host.Name, strings.Join(in.cordoned, " "))
}

// nodeTerms returns a pod's nodeSelector and required node affinity as one, and its preferences.
func nodeTerms(pod *corev1.Pod) (terms, []corev1.PreferredSchedulingTerm) {
	required := terms{labelTerm(pod.Spec.NodeSelector)}
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return required, nil
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	if selector := affinity.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		required = required.and(slices.DeleteFunc(slices.Clone(selector.NodeSelectorTerms), isEmpty))
	}
	return required, affinity.PreferredDuringSchedulingIgnoredDuringExecution
}

// chooseNode returns the virtual node for a pod that the host has put on one of its nodes, or "".
// A host node may be in several pools, and the pod may have asked for one of them.
func chooseNode(in Input, hostNode *corev1.Node) string {
	groups := slices.DeleteFunc(nodes.Groups(in.Link, []*corev1.Node{hostNode}), func(g nodes.Group) bool { return len(g.Members) == 0 })
	if len(groups) == 0 {
		return ""
	}
	wished, _ := nodeTerms(in.Home)
	for _, t := range openTargets(in) {
		if slices.ContainsFunc(groups, func(g nodes.Group) bool { return g.Name == t.node.Name }) &&
			slices.ContainsFunc(wished, func(term corev1.NodeSelectorTerm) bool { return len(t.translate(in.Link, term)) > 0 }) {
			return t.node.Name
		}
	}
	return groups[0].Name
}
