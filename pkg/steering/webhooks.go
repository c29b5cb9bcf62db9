package steering

import (
	"cmp"
	"fmt"
	"net"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Webhooks returns the entries of a home's MutatingWebhookConfiguration. They
// call the webhook only for what it may change, so that while it is down, the
// pods that stay at home are still admitted.
//
// Every default is spelt out, so the entries equal what the API server stores.
func Webhooks(s *contract.Steering, client admissionv1.WebhookClientConfig) []admissionv1.MutatingWebhook {
	entry := func(name string, namespaces *metav1.LabelSelector, optional bool, rules ...admissionv1.RuleWithOperations) admissionv1.MutatingWebhook {
		onFailure, timeout := admissionv1.Fail, int32(10)
		if optional {
			onFailure, timeout = admissionv1.Ignore, 2
		}
		return admissionv1.MutatingWebhook{
			Name:                    name + "." + contract.Group,
			ClientConfig:            client,
			Rules:                   rules,
			NamespaceSelector:       namespaces,
			ObjectSelector:          &metav1.LabelSelector{},
			FailurePolicy:           &onFailure,
			TimeoutSeconds:          &timeout,
			MatchPolicy:             new(admissionv1.Equivalent),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			ReinvocationPolicy:      new(admissionv1.IfNeededReinvocationPolicy),
			AdmissionReviewVersions: []string{"v1"},
		}
	}

	var webhooks []admissionv1.MutatingWebhook
	// Nothing strays in a namespace whose every pod a rule steers, and to try the condition is dear.
	settled := []string{contract.Namespace}
	for _, rule := range s.Rules {
		if rule.PodSelector == nil && len(rule.Globs) == 0 {
			settled = append(settled, rule.Namespaces...)
		}
		namespaces, covered := scopeOf(&rule)
		pods := entry(rule.Policy+".pods", namespaces, s.Optional, newPods())
		pods.ObjectSelector, pods.MatchConditions = cmp.Or(rule.PodSelector, pods.ObjectSelector), covered
		sets := entry(rule.Policy+".daemonsets", namespaces, s.Optional, daemonSets())
		// A DaemonSet that is being deleted need not wait for the webhook.
		sets.MatchConditions = append([]admissionv1.MatchCondition{{
			Name:       "selected",
			Expression: fmt.Sprintf("!has(object.metadata.deletionTimestamp) && %s", celSelects(rule.PodSelector)),
		}}, covered...)
		webhooks = append(webhooks, pods, sets)
	}
	strays := entry("stay-home", namespacesBy(metav1.LabelSelectorOpNotIn, settled), true, newPods(), daemonSets())
	strays.MatchConditions = []admissionv1.MatchCondition{{Name: "tolerates-virtual-nodes", Expression: celStrays()}}
	return append(webhooks, strays)
}

func newPods() admissionv1.RuleWithOperations { return ruleOn("", "pods", admissionv1.Create) }

func daemonSets() admissionv1.RuleWithOperations {
	return ruleOn("apps", "daemonsets", admissionv1.Create, admissionv1.Update)
}

func ruleOn(group, resource string, operations ...admissionv1.OperationType) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{Operations: operations, Rule: admissionv1.Rule{
		APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}, Scope: new(admissionv1.NamespacedScope),
	}}
}

func within(namespaces []string) *metav1.LabelSelector {
	return namespacesBy(metav1.LabelSelectorOpIn, namespaces)
}

// allButExclave keeps the webhook's own pods from waiting for it.
func allButExclave() *metav1.LabelSelector {
	return namespacesBy(metav1.LabelSelectorOpNotIn, []string{contract.Namespace})
}

func namespacesBy(operator metav1.LabelSelectorOperator, names []string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: operator, Values: names}}}
}

// URL is where a home calls a webhook that does not run there.
func URL(address, port, home string) string {
	return "https://" + net.JoinHostPort(address, port) + contract.WebhookPath(home)
}
