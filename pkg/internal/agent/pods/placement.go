package pods

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/exclave-dev/exclave/pkg/internal/agent/link"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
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
	counted := selectorTerms(config.Nodes.Selector)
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
	_, own := t.node.Labels[key]
	return own && key != corev1.LabelOSStable || strings.HasPrefix(key, ownPrefix) || strings.HasPrefix(key, contract.PolicyLabelPrefix)
}

// translate judges what it can of a term, and returns the rest for the host's scheduler.
func (t target) translate(config *contract.Link, term corev1.NodeSelectorTerm) terms {
	var here, there corev1.NodeSelectorTerm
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
	if !isEmpty(here) {
		if ok, _ := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms{here}}).Match(&t.node); !ok {
			return nil
		}
	}
	return t.members.and(terms{there})
}

func hostNodeName(config *contract.Link, perNodeName string) string {
	return strings.TrimSuffix(perNodeName, config.PerNodeName(""))
}

// placeOnNodes confines a host pod to the nodes behind its virtual node. It never
// sets nodeName, so that the host's scheduler still checks taints and room.
func placeOnNodes(in Input, host *corev1.Pod) error {
	var required terms
	var preferred []corev1.PreferredSchedulingTerm
	if in.Node != nil {
		required = behind(in)
	} else {
		required, preferred = wishes(in)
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

// behind returns the host nodes for a pod that home has already placed.
func behind(in Input) terms {
	if in.Link.Nodes.Mode == contract.NodesPerNode {
		if in.Node.Labels[contract.ModeLabel] != string(contract.NodesPerNode) {
			return nil
		}
		return selectorTerms(contract.NodeSelector{Names: []string{hostNodeName(in.Link, in.Node.Name)}})
	}
	// One virtual node may stand for nodes of several platforms.
	platform := maps.Clone(in.Home.Spec.NodeSelector)
	maps.DeleteFunc(platform, func(key, _ string) bool { return key != corev1.LabelOSStable && key != corev1.LabelArchStable })
	for _, t := range targets(in.Link) {
		if t.node.Name == in.Node.Name {
			return t.members.and(terms{labelTerm(platform)})
		}
	}
	return nil
}

// wishes puts a pod's own wishes about nodes in the host's terms.
func wishes(in Input) (required terms, preferred []corev1.PreferredSchedulingTerm) {
	wished := terms{labelTerm(in.Home.Spec.NodeSelector)}
	var affinity corev1.NodeAffinity
	if in.Home.Spec.Affinity != nil && in.Home.Spec.Affinity.NodeAffinity != nil {
		affinity = *in.Home.Spec.Affinity.NodeAffinity
	}
	if selector := affinity.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		wished = wished.and(slices.DeleteFunc(slices.Clone(selector.NodeSelectorTerms), isEmpty))
	}
	for _, t := range targets(in.Link) {
		for _, term := range wished {
			required = append(required, t.translate(in.Link, term)...)
		}
		for _, wish := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			for _, term := range slices.DeleteFunc(t.translate(in.Link, wish.Preference), isEmpty) {
				preferred = append(preferred, corev1.PreferredSchedulingTerm{Weight: wish.Weight, Preference: term})
			}
		}
	}
	return required, preferred
}
