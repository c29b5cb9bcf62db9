package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// pinsLater is true where home chooses among a host's nodes, and not all of them may
// reach the volume. A node affinity can be set only once, so it waits for the host's.
func pinsLater(config *contract.Link, claim *corev1.PersistentVolumeClaim) bool {
	return choosesNodes(config) && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany)
}

func choosesNodes(config *contract.Link) bool {
	return config.Nodes.Mode != contract.NodesAggregate && config.Scheduling != contract.SchedulingHost
}

// pin selects those of a host's virtual nodes that match a term, or all of them.
func pin(config *contract.Link, narrower []corev1.NodeSelectorTerm) *corev1.VolumeNodeAffinity {
	terms := []corev1.NodeSelectorTerm{{}}
	if len(narrower) > 0 {
		// The last term keeps the volume in use after a change of nodes.mode.
		terms = append(narrower, term(contract.ModeLabel, corev1.NodeSelectorOpNotIn, string(config.Nodes.Mode)))
	}
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, term(contract.HostLabel, corev1.NodeSelectorOpIn, config.Host.Name).MatchExpressions...)
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

// pinToNode selects one virtual node, or all the host's if that has gone.
func pinToNode(config *contract.Link, node *corev1.Node) *corev1.VolumeNodeAffinity {
	if node == nil {
		return pin(config, nil)
	}
	return pin(config, []corev1.NodeSelectorTerm{term(corev1.LabelHostname, corev1.NodeSelectorOpIn, node.Labels[corev1.LabelHostname])})
}

// reach puts a host volume's node affinity in the home's terms. It returns none for a volume that every node reaches.
func reach(config *contract.Link, volume *corev1.PersistentVolume, hostNodes []*corev1.Node) []corev1.NodeSelectorTerm {
	if volume == nil || volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return nil
	}
	// Terms that mean the same at home also cover the nodes that a zone gets later.
	terms := volume.Spec.NodeAffinity.Required.DeepCopy().NodeSelectorTerms
	for i := range terms {
		terms[i].MatchExpressions = slices.DeleteFunc(terms[i].MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			value, onEveryNode := config.Host.Labels[r.Key]
			return onEveryNode && r.Operator == corev1.NodeSelectorOpIn && slices.Contains(r.Values, value)
		})
	}
	if mirrored(config, terms) {
		return terms
	}
	var names []string
	for _, group := range nodes.Groups(config, hostNodes) {
		if slices.ContainsFunc(group.Members, func(node *corev1.Node) bool { return storagehelpers.CheckNodeAffinity(volume, node.Labels) == nil }) {
			names = append(names, config.NodeLabels(group.Name, "")[corev1.LabelHostname])
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []corev1.NodeSelectorTerm{term(corev1.LabelHostname, corev1.NodeSelectorOpIn, names...)}
}

// mirrored reports whether terms ask only about labels that virtual nodes take from host nodes.
func mirrored(config *contract.Link, terms []corev1.NodeSelectorTerm) bool {
	own := config.NodeLabels("", "")
	return config.Nodes.Mode == contract.NodesPerNode && !slices.ContainsFunc(terms, func(t corev1.NodeSelectorTerm) bool {
		return len(t.MatchFields) > 0 || slices.ContainsFunc(t.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			_, replaced := own[r.Key]
			return replaced
		})
	})
}

func term(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}
