package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
)

const priorityName = "exclave-priority"

// priorityLimits keeps homes' pods to the classes that a host lends. It goes by namespace, since
// an account under mirrored RBAC can make pods too, or have a controller make them.
func priorityLimits(out *output.Set, hosted []*link.Link) {
	if len(hosted) == 0 {
		return
	}
	exists := func(key string, operator metav1.LabelSelectorOperator) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: key, Operator: operator}
	}
	all := func(requirements ...metav1.LabelSelectorRequirement) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: requirements}
	}
	ofLinks := exists(contract.LinkLabel, metav1.LabelSelectorOpExists)
	enforce(out, link.SharedMeta("", priorityName), priorityPolicy(out.Cluster.Hosting.PriorityClasses), admissionv1.ValidatingAdmissionPolicyBindingSpec{
		MatchResources: &admissionv1.MatchResources{NamespaceSelector: all(ofLinks, exists(contract.HostOwnedLabel, metav1.LabelSelectorOpDoesNotExist))},
	})
	// In a namespace of the host's own, the other pods are the host's.
	if len(out.Cluster.Hosting.Namespaces) > 0 {
		bind(out, link.SharedMeta("", priorityName+"-shared"), priorityName, admissionv1.ValidatingAdmissionPolicyBindingSpec{
			MatchResources: &admissionv1.MatchResources{NamespaceSelector: all(exists(contract.HostOwnedLabel, metav1.LabelSelectorOpExists)), ObjectSelector: all(ofLinks)},
		})
	}
}

func priorityPolicy(lent []string) admissionv1.ValidatingAdmissionPolicySpec {
	allowed := []string{"''", "'" + contract.UnlentPriorityClass + "'"}
	for _, name := range lent {
		allowed = append(allowed, "'"+name+"'")
	}
	isLent := fmt.Sprintf("object.spec.?priorityClassName.orValue('') in [%s]", strings.Join(allowed, ", "))
	return except(admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching("", []string{"pods"}, admissionv1.Create),
		Validations: []admissionv1.Validation{refuseUnless(strings.Join([]string{
			isLent,
			// Only a link knows to avoid the host's default class.
			fmt.Sprintf("!%s && %s && !%s", isLink(), sentField("containers"), sentField("priorityClassName")),
			fmt.Sprintf("authorizer.group('%s').resource('priorityclasses').check('create').allowed()", schedulingv1.GroupName),
		}, " || "), "a home's pod may have only a priority class that the host's hosting.priorityClasses lends")},
	}, isLent)
}
