package admission

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// Policies returns the MutatingAdmissionPolicies that do what the webhook does:
// one for each rule, and one that keeps everything else at home. Each needs a
// binding that adds nothing.
func Policies(rules []contract.SteeringRule) []admissionv1.MutatingAdmissionPolicy {
	var policies []admissionv1.MutatingAdmissionPolicy
	uncovered := []string{celStrays()}
	for i := range rules {
		rule := &rules[i]
		selects := celSelects(rule.PodSelector)
		policies = append(policies, policy("exclave-steer-"+rule.Policy, within(rule.Namespaces), admissionv1.Fail, selects, steerByRule(rule)))
		uncovered = append(uncovered, fmt.Sprintf("!(request.namespace in %s && %s)", texts(rule.Namespaces), selects))
	}
	return append(policies, policy("exclave-stay-home", allButExclave(), admissionv1.Ignore,
		strings.Join(uncovered, " && "), []string{celRequire(choices{atHome()})}))
}

func policy(name string, namespaces *metav1.LabelSelector, onFailure admissionv1.FailurePolicyType, condition string, patches []string) admissionv1.MutatingAdmissionPolicy {
	constraints := &admissionv1.MatchResources{NamespaceSelector: namespaces}
	for _, rule := range []admissionv1.RuleWithOperations{newPods(), daemonSets()} {
		constraints.ResourceRules = append(constraints.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	return admissionv1.MutatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.MutatingAdmissionPolicySpec{
			MatchConstraints:   constraints,
			FailurePolicy:      &onFailure,
			ReinvocationPolicy: admissionv1.IfNeededReinvocationPolicy,
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "not-static", Expression: fmt.Sprintf("!(%s && %s)", celIsPod, celIsStatic)},
				{Name: "selected", Expression: condition},
			},
			Variables: []admissionv1.Variable{
				{Name: "isPod", Expression: celIsPod},
				{Name: "path", Expression: "variables.isPod ? '/spec' : '/spec/template/spec'"},
				{Name: "spec", Expression: celTemplate + ".spec"},
				{Name: "labels", Expression: celLabels},
				{Name: "unbound", Expression: "variables.spec.?nodeName.orValue('') == ''"},
				{Name: "owners", Expression: "object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false)).map(o, o.kind)"},
				{Name: "daemon", Expression: "!variables.isPod || 'DaemonSet' in variables.owners"},
				{Name: "terms", Expression: "variables.spec.?affinity.?nodeAffinity.?" + required + ".?nodeSelectorTerms.orValue([])"},
			},
			Mutations: []admissionv1.Mutation{{
				PatchType: admissionv1.PatchTypeJSONPatch,
				JSONPatch: &admissionv1.JSONPatch{Expression: strings.Join(patches, "\n+ ")},
			}},
		},
	}
}

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

// steerByRule returns CEL for the patches that steerPod and steerDaemonSet make under a rule.
func steerByRule(rule *contract.SteeringRule) []string {
	patches := []string{celTolerate(rule)}
	if rule.ServedBy != "" {
		patches = append(patches, when("variables.isPod && variables.unbound", fmt.Sprintf(
			"%s + [JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey(%q), value: %q}]",
			when("!has(object.metadata.labels)", "[JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]"), contract.ServedByLabel, rule.ServedBy)))
	}
	if rule.Scheduling == contract.SchedulingHost {
		return append(patches, when("!variables.isPod", celRequire(choicesOf(rule, true))))
	}

	ordinary := []string{celRequire(choicesOf(rule, false))}
	if rule.Placement == contract.PreferHome {
		ordinary = append(ordinary, celPreferHome())
	}
	if len(rule.KeepTogether) > 0 {
		ordinary = append(ordinary, celKeepTogether(rule.KeepTogether))
	}
	return append(patches,
		when("variables.daemon && (!variables.isPod || variables.unbound)", celRequire(choicesOf(rule, true))),
		when("!variables.daemon && variables.unbound", strings.Join(ordinary, "\n+ ")))
}

func when(condition, patches string) string { return fmt.Sprintf("(%s ? %s : [])", condition, patches) }

// set is CEL for a patch of a field of the pod's spec, by its path with dots.
func set(field, value string) string {
	return fmt.Sprintf("[JSONPatch{op: 'add', path: variables.path + '/%s', value: %s}]", strings.ReplaceAll(field, ".", "/"), value)
}

func ensure(field string) string { return when("!"+get(field)+".hasValue()", set(field, "{}")) }

func get(field string) string { return "variables.spec.?" + strings.ReplaceAll(field, ".", ".?") }

func celTolerate(rule *contract.SteeringRule) string {
	keeps := map[contract.OnDisconnect]string{
		contract.OnDisconnectKeep:       "true",
		contract.OnDisconnectReschedule: "false",
		contract.OnDisconnectAuto:       get("restartPolicy") + ".orValue('') in ['Never', 'OnFailure']",
	}[rule.OnDisconnect]
	var replaced []string
	for _, t := range tolerationsOf(rule, true) {
		replaced = append(replaced, t.Key+":"+string(t.Effect))
	}
	return set("tolerations", fmt.Sprintf("(variables.daemon || 'StatefulSet' in variables.owners || %s ? %s : %s)"+
		" + %s.orValue([]).filter(t, !((t.?key.orValue('') + ':' + t.?effect.orValue('')) in %s))",
		keeps, literal(tolerationsOf(rule, true)), literal(tolerationsOf(rule, false)), get("tolerations"), texts(replaced)))
}

func celRequire(cs choices) string {
	const expressions, fields = "t.?matchExpressions.orValue([])", "t.?matchFields.orValue([])"
	settles := []string{fmt.Sprintf("size(%s) + size(%s) == 0", expressions, fields)}
	for _, c := range cs {
		var all []string
		for _, want := range c {
			all = append(all, fmt.Sprintf("%s.exists(e, e.key == %q && e.operator == %q && e.?values.orValue([]) == %s)",
				expressions, want.Key, want.Operator, texts(want.Values)))
		}
		settles = append(settles, strings.Join(all, " && "))
	}
	settled := strings.Join(settles, " || ")

	terms := []string{fmt.Sprintf("variables.terms.filter(t, %s)", settled)}
	for _, c := range cs {
		terms = append(terms, fmt.Sprintf("(size(variables.terms) == 0 ? [dyn({})] : variables.terms.filter(t, !(%s)))"+
			".map(t, dyn({'matchExpressions': dyn(%s + %s), 'matchFields': dyn(%s)}))", settled, expressions, literal(c), fields))
	}
	return strings.Join([]string{
		ensure("affinity"), ensure("affinity.nodeAffinity"), set("affinity.nodeAffinity."+required, "{'nodeSelectorTerms': "+strings.Join(terms, "\n+ ")+"}"),
	}, "\n+ ")
}

func celPreferHome() string {
	const field = "affinity.nodeAffinity." + preferred
	own := get(field) + ".orValue([])"
	return when(
		fmt.Sprintf("!%s.exists(p, p.?preference.?matchExpressions.orValue([]).exists(e, e.key == %q && e.operator == 'DoesNotExist'))", own, contract.HostLabel),
		set(field, fmt.Sprintf("%s + [dyn(%s)]", own, literal(homePreference()))))
}

func celKeepTogether(keys []string) string {
	const field = "affinity.podAffinity." + required
	own := get(field) + ".orValue([])"
	present := texts(keys) + ".filter(key, key in variables.labels)"
	key := present + "[0]"
	return when(
		fmt.Sprintf("size(%s) > 0 && !%s.exists(t, t.?topologyKey.orValue('') == %q && %s in t.?labelSelector.?matchLabels.orValue({}))", present, own, contract.HostLabel, key),
		ensure("affinity.podAffinity")+" + "+set(field, fmt.Sprintf(
			"%s + [dyn({'topologyKey': dyn(%q), 'labelSelector': dyn({'matchLabels': {%s: variables.labels[%[3]s]}})})]", own, contract.HostLabel, key)))
}
