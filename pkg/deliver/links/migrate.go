package links

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
)

// withPodRights migrates a link's Role in a home namespace that is retained from stored state. A link
// once had its rights over pods cluster-wide, and a Role from then lacks them. Its agent would take
// the refusal for the end of the namespace, and delete the pods that still run.
func withPodRights(o object.Object) object.Object {
	m := marksOf(o)
	var role rbacv1.Role
	if o.Kind != "Role" || m.namespace == "" || o.Name != contract.LinkName(m.link) || json.Unmarshal(o.JSON, &role) != nil {
		return o
	}
	if slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods") }) {
		return o
	}
	var obj unstructured.Unstructured
	if obj.UnmarshalJSON(o.JSON) != nil {
		return o
	}
	rules, _, _ := unstructured.NestedSlice(obj.Object, "rules")
	obj.Object["rules"] = append(rules,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list", "watch", "delete"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/status"}, Verbs: []string{"update", "patch"}})
	o.JSON, _ = json.Marshal(obj.Object) // It was just decoded.
	return o
}

// handOverIsolation makes a rendered isolation policy the agent's, which changes or replaces it with no gap.
// The annotation gives the agent a field, by which the policy is swept with the link's other copies.
func handOverIsolation(ctx context.Context, host kubernetes.Interface, namespace string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:null},"annotations":{%q:"true"}}}`, contract.FleetLabel, contract.KeyPrefix+"handed-over")
	_, err := host.NetworkingV1().NetworkPolicies(namespace).Patch(ctx, contract.IsolationName, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: contract.AgentName})
	return client.IgnoreNotFound(err)
}
