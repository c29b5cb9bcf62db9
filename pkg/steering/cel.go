package steering

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Parts of CEL expressions that read a pod, or a DaemonSet's template, alike.
// They are spelt out because a match condition cannot use variables.
const (
	celIsPod    = "request.resource.resource == 'pods'"
	celTemplate = "(" + celIsPod + " ? dyn(object) : dyn(object).spec.template)"
	celLabels   = celTemplate + ".?metadata.?labels.orValue({})"
	celIsStatic = "'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({})"
)

// literal writes a value as CEL. The members of a literal must be of one type, so each is dyn.
func literal(value any) string {
	text, err := json.Marshal(value)
	var plain any
	if err != nil || json.Unmarshal(text, &plain) != nil {
		panic(fmt.Sprintf("%T is not plain data", value))
	}
	return plainLiteral(plain)
}

func plainLiteral(value any) string {
	var members []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members = append(members, strconv.Quote(key)+": dyn("+plainLiteral(value[key])+")")
		}
		return "{" + strings.Join(members, ", ") + "}"
	case []any:
		for _, item := range value {
			members = append(members, "dyn("+plainLiteral(item)+")")
		}
		return "[" + strings.Join(members, ", ") + "]"
	case string:
		return strconv.Quote(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// texts writes a list of strings as CEL.
func texts(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// celSelects is CEL for whether a selector matches the pod's labels.
func celSelects(selector *metav1.LabelSelector) string {
	if selector == nil {
		return "true"
	}
	has := func(key string) string { return fmt.Sprintf("(%q in labels)", key) }
	in := func(key string, values ...string) string {
		return fmt.Sprintf("(%s && labels[%q] in %s)", has(key), key, texts(values))
	}
	all := []string{"true"}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, in(key, selector.MatchLabels[key]))
	}
	for _, e := range selector.MatchExpressions {
		all = append(all, map[metav1.LabelSelectorOperator]string{
			metav1.LabelSelectorOpIn:           in(e.Key, e.Values...),
			metav1.LabelSelectorOpNotIn:        "!" + in(e.Key, e.Values...),
			metav1.LabelSelectorOpExists:       has(e.Key),
			metav1.LabelSelectorOpDoesNotExist: "!" + has(e.Key),
		}[e.Operator])
	}
	return fmt.Sprintf("[%s].all(labels, %s)", celLabels, strings.Join(all, " && "))
}

// celStrays is CEL for whether an object must be held to real nodes: its tolerations would let
// it onto a virtual node that it did not ask for, or the scheduler would count one as it spreads pods.
func celStrays() string {
	tolerates := func(keys string) string {
		return fmt.Sprintf("%s.spec.?tolerations.orValue([]).exists(t, t.?key.orValue('') in %s && t.?effect.orValue('') in ['', 'NoSchedule'])", celTemplate, keys)
	}
	const mustSpread = celIsPod + " && dyn(object).spec.?topologySpreadConstraints.orValue([]).exists(c, c.?whenUnsatisfiable.orValue('') == 'DoNotSchedule')"
	return fmt.Sprintf("(!(%s) || dyn(object).spec.?nodeName.orValue('') == '') && (%s || %s && !%s)", celIsPod,
		tolerates(fmt.Sprintf("(%s ? [''] : ['', %q])", celIsPod, contract.VirtualTaint)), mustSpread, tolerates(texts([]string{contract.VirtualTaint})))
}
