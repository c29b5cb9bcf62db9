package steering

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// covers reports whether a rule steers a namespace's pods. Globs are matched here,
// since a namespace can get pods before any render has seen it.
func covers(rule *contract.SteeringRule, namespace string) bool {
	_, listed := slices.BinarySearch(rule.Namespaces, namespace)
	return listed || matchesGlob(rule, namespace)
}

func matchesGlob(rule *contract.SteeringRule, namespace string) bool {
	return len(namespace) <= rule.LongestMatch && slices.ContainsFunc(rule.Globs, func(pattern string) bool { return glob.Match(pattern, namespace) })
}

// celCovers is covers as CEL. It stays the same as matching namespaces come and go.
func celCovers(rule *contract.SteeringRule) string {
	listed := "request.namespace in " + texts(slices.DeleteFunc(slices.Clone(rule.Namespaces), func(name string) bool { return matchesGlob(rule, name) }))
	if len(rule.Globs) == 0 {
		return listed
	}
	var expressions []string
	for _, pattern := range rule.Globs {
		expressions = append(expressions, glob.Regexp(pattern))
	}
	return fmt.Sprintf("(%s || !request.namespace.startsWith('kube-') && request.namespace != %q && size(request.namespace) <= %d && request.namespace.matches(%q))",
		listed, contract.Namespace, rule.LongestMatch, strings.Join(expressions, "|"))
}

// scopeOf returns what narrows admission to a rule's namespaces. A label selector
// cannot match a glob, so a condition does.
func scopeOf(rule *contract.SteeringRule) (*metav1.LabelSelector, []admissionv1.MatchCondition) {
	if len(rule.Globs) == 0 {
		return within(rule.Namespaces), nil
	}
	return allButExclave(), []admissionv1.MatchCondition{{Name: "covered", Expression: celCovers(rule)}}
}
