package render_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/rendered"
)

// The home's namespaces: two are mirrored, and one stays at home.
var (
	homeNamespaces = []string{"red", "blue", "grey"}
	accounts       = []string{"default", "exclave-default", "one", "two"}
	verbs          = strings.Fields("get list watch create update patch delete deletecollection bind escalate impersonate use")
	// resources are GROUP:RESOURCE.
	resources = strings.Fields(`:pods :pods/log :pods/exec :pods/status :configmaps :secrets :services :serviceaccounts :serviceaccounts/token
		:namespaces :namespaces/status :resourcequotas :resourcequotas/status :limitranges :nodes :nodes/proxy apps:deployments apps:deployments/scale
		batch:jobs rbac.authorization.k8s.io:roles rbac.authorization.k8s.io:rolebindings rbac.authorization.k8s.io:clusterroles
		networking.k8s.io:networkpolicies networking.k8s.io:ingresses security.openshift.io:securitycontextconstraints example.com:widgets`)
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func some[T any](d dice, most int, one func() T) []T {
	items := make([]T, 1+d.IntN(most))
	for i := range items {
		items[i] = one()
	}
	return items
}

func (d dice) rarely(odds int, instead, usual string) string {
	if d.IntN(odds) == 0 {
		return instead
	}
	return usual
}

func (d dice) rule() rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: some(d, 4, func() string { return d.rarely(8, "*", pick(d, verbs...)) })}
	for range 1 + d.IntN(3) {
		group, resource, _ := strings.Cut(pick(d, resources...), ":")
		rule.APIGroups = append(rule.APIGroups, d.rarely(8, "*", group))
		rule.Resources = append(rule.Resources, d.rarely(8, pick(d, "*", "*", "*/status", "*/scale"), resource))
	}
	if d.IntN(5) == 0 {
		rule.ResourceNames = []string{"named"}
	}
	return rule
}

func (d dice) subject(bindingNamespace string) rbacv1.Subject {
	namespace, account := pick(d, homeNamespaces...), pick(d, accounts...)
	switch d.IntN(12) {
	case 0:
		return rbacv1.Subject{Kind: "Group", Name: pick(d, "system:serviceaccounts", "system:authenticated", "developers")}
	case 1:
		return rbacv1.Subject{Kind: "Group", Name: "system:serviceaccounts:" + namespace}
	case 2, 3:
		return rbacv1.Subject{Kind: "User", Name: pick(d, "system:serviceaccount:"+namespace+":"+account, account)}
	case 4:
		if bindingNamespace != "" {
			namespace = ""
		}
	}
	return rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespace, Name: account}
}

// randomRBAC returns roles, some of them aggregated, and bindings to those and to built-in ones.
func randomRBAC(t *testing.T, d dice) []object.Object {
	var objects []object.Object
	kind := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: "rbac.authorization.k8s.io/v1", Kind: name}
	}
	clusterRoles := []string{"view", "edit", "admin", "cluster-admin", "absent", "sum"}

	objects = append(objects, rendered.Object(t, rbacv1.ClusterRole{
		TypeMeta: kind("ClusterRole"), ObjectMeta: metav1.ObjectMeta{Name: "sum"},
		AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{"part-of-sum": "true"}}}},
	}))
	for i := range 6 {
		name := fmt.Sprint("role-", i)
		label := pick(d, "part-of-sum", "part-of-sum", "rbac.authorization.k8s.io/aggregate-to-view", "rbac.authorization.k8s.io/aggregate-to-edit", "plain")
		if i == 0 {
			label = "part-of-sum"
		}
		clusterRoles = append(clusterRoles, name)
		objects = append(objects, rendered.Object(t, rbacv1.ClusterRole{
			TypeMeta: kind("ClusterRole"), ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{label: "true"}}, Rules: some(d, 3, d.rule),
		}))
		for _, namespace := range homeNamespaces {
			objects = append(objects, rendered.Object(t, rbacv1.Role{
				TypeMeta: kind("Role"), ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Rules: some(d, 3, d.rule),
			}))
		}
	}
	for i := range 16 {
		b := rbacv1.RoleBinding{
			TypeMeta:   kind("RoleBinding"),
			ObjectMeta: metav1.ObjectMeta{Namespace: pick(d, homeNamespaces...), Name: fmt.Sprint("binding-", i)},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: pick(d, clusterRoles...)},
		}
		switch i % 4 {
		case 0:
			b.TypeMeta, b.Namespace = kind("ClusterRoleBinding"), ""
		case 1, 2:
			b.RoleRef.Kind, b.RoleRef.Name = "Role", fmt.Sprint("role-", d.IntN(6))
		}
		b.Subjects = some(d, 2, func() rbacv1.Subject { return d.subject(b.Namespace) })
		objects = append(objects, rendered.Object(t, b))
	}
	return objects
}
