package linkrules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// taintsAnnotation lists the taints that came from Git. A Node's taints are
// one atomic list, so its field managers cannot tell them from other controllers'.
const taintsAnnotation = "exclave.dev/taints"

func taintsOf(node *unstructured.Unstructured) []any {
	taints, _, _ := unstructured.NestedSlice(node.Object, "spec", "taints")
	return taints
}

func taintName(taint any) string {
	fields, _ := taint.(map[string]any)
	return fmt.Sprint(fields["key"], ":", fields["effect"])
}

func declares(node *unstructured.Unstructured, taint any) bool {
	return slices.Contains(strings.Split(node.GetAnnotations()[taintsAnnotation], ","), taintName(taint))
}

// takeOwnTaints removes all taints from a node, and returns those that came from Git.
func takeOwnTaints(node *unstructured.Unstructured) any {
	own := slices.DeleteFunc(taintsOf(node), func(taint any) bool { return !declares(node, taint) })
	unstructured.RemoveNestedField(node.Object, "spec", "taints")
	slices.SortFunc(own, func(a, b any) int { return strings.Compare(taintName(a), taintName(b)) })
	return own
}

// mergeTaints declares body's taints, and adds those that others put on live, if it exists.
func mergeTaints(body, live *unstructured.Unstructured) error {
	taints := taintsOf(body)
	names := make([]string, len(taints))
	for i, taint := range taints {
		names[i] = taintName(taint)
	}
	if err := unstructured.SetNestedField(body.Object, strings.Join(names, ","), "metadata", "annotations", taintsAnnotation); err != nil {
		return err
	}
	if live != nil {
		for _, taint := range taintsOf(live) {
			if !declares(live, taint) && !declares(body, taint) {
				taints = append(taints, taint)
			}
		}
	}
	if len(taints) == 0 {
		return nil
	}
	return unstructured.SetNestedSlice(body.Object, taints, "spec", "taints")
}
