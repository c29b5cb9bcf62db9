package steering

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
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
		namespaces, covered := scopeOf(rule)
		steer := policy("exclave-steer-"+rule.Policy, namespaces, admissionv1.Fail, selects, steerByRule(rule))
		steer.Spec.MatchConditions = append(steer.Spec.MatchConditions, covered...)
		steer.Spec.MatchConditions = append(steer.Spec.MatchConditions, notTaken(rule, rules[:i])...)
		policies = append(policies, steer)
		uncovered = append(uncovered, fmt.Sprintf("!(%s && %s)", celCovers(rule), selects))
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
