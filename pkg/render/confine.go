package render

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// RBAC cannot say "only its own", so admission policies do. They are the same
// whatever the links, and cost the same for one link as for a thousand: a link's
// ID comes from its user name, and its nodes from rules in its own roles, on
// resources that exist only to be asked about.
const (
	servedGroup = contract.Group

	accountPrefix = "system:serviceaccount:" + contract.Namespace + ":"
)

// servedNodes names a link's host and nodes. "serve" lets it write their pods,
// and "vouch" lets it ask for those pods' tokens.
func servedNodes(l *link) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{allow("serve", servedGroup, "hosts", l.Host.Name)}
	if l.Network == contract.Routed {
		rules = append(rules, allow("address", servedGroup, "pods"))
	}
	var names []string
	switch {
	case l.Nodes.Mode == contract.NodesAggregate:
		names = []string{contract.AggregateNodeName(l.Host.Name)}
	case l.Nodes.Mode == contract.NodesPool:
		for _, pool := range l.Nodes.Pools {
			names = append(names, contract.PoolNodeName(l.Host.Name, pool.Name))
		}
	case !l.Nodes.KeepNames:
		names = []string{"*." + l.Host.Name}
	case !l.alone:
		// Any name may be one of its nodes. See keptNames.
		return append(rules, allow("serve", servedGroup, "nodes"))
	}
	return append(rules, allow("serve vouch", servedGroup, "nodes", names...))
}

// servedUnbound lets a link that does the scheduling take up a namespace's unbound pods.
func servedUnbound(l *link) []rbacv1.PolicyRule {
	if l.Scheduling != contract.SchedulingHost {
		return nil
	}
	return []rbacv1.PolicyRule{allow("serve vouch", servedGroup, "unscheduled")}
}

// confinement adds the policies that keep this cluster's links to their own objects.
func (r *renderer) confinement(links []*link) {
	homeOf := r.linksFromHere(links)
	if len(homeOf) > 0 || slices.ContainsFunc(links, func(l *link) bool { return r.is(l.Host.Name) }) {
		r.enforce(sharedMeta("", "exclave-links"), ownObjectsPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(homeOf) > 0 {
		r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", ownPodsName), Spec: ownPodsPolicy()})
		r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: sharedMeta("", vouchedName), Spec: vouchedPolicy()})
	}
	for _, l := range homeOf {
		r.bind(l.meta("", contract.LinkName(l.ID)), ownPodsName, ownPodsBinding(l))
		r.bind(l.meta("", contract.VoucherName(l.ID)), vouchedName, vouchedBinding(l))
		r.vouchers(l)
		if l.Nodes.KeepNames {
			r.keptNames(l)
		}
	}
	r.terms(links)
}

// enforce adds a policy and its one binding.
func (r *renderer) enforce(meta metav1.ObjectMeta, policy admissionv1.ValidatingAdmissionPolicySpec, binding admissionv1.ValidatingAdmissionPolicyBindingSpec) {
	r.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: policy})
	r.bind(meta, meta.Name, binding)
}

func (r *renderer) bind(meta metav1.ObjectMeta, policy string, binding admissionv1.ValidatingAdmissionPolicyBindingSpec) {
	binding.PolicyName, binding.ValidationActions = policy, []admissionv1.ValidationAction{admissionv1.Deny}
	r.add(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: binding})
}

// sharedMeta starts an object that the cluster's links need together.
func sharedMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{contract.SharedLabel: "true"}}
}

// matching selects operations on resources, in any version.
func matching(group string, resources []string, operations ...admissionv1.OperationType) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
		RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: operations,
			Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
		},
	}}}
}

// refuseUnless refuses a request as RBAC would, with 403.
func refuseUnless(expression, message string) admissionv1.Validation {
	return admissionv1.Validation{Expression: expression, Message: message, Reason: new(metav1.StatusReasonForbidden)}
}

// linkVariables are what every policy for links starts with.
func linkVariables(more ...admissionv1.Variable) []admissionv1.Variable {
	return slices.Insert(more, 0, admissionv1.Variable{
		Name:       "link",
		Expression: fmt.Sprintf("request.userInfo.username.substring(%d)", len(accountPrefix+contract.LinkName(""))),
	})
}

func isLink() string {
	return fmt.Sprintf("request.userInfo.username.startsWith('%s')", accountPrefix+contract.LinkName(""))
}

// label is CEL for an object's label, which is empty when it has none.
func label(object, key string) string {
	return fmt.Sprintf("%s.?metadata.?labels[?'%s'].orValue('')", object, key)
}

// mayOnNode is CEL for whether the link has a verb on the node that a variable
// names. A PerNode node is granted by its last part, which is its host.
func mayOnNode(verb, node string) string {
	return fmt.Sprintf("(%[1]s == '' ? authorizer.group('%[2]s').resource('unscheduled').namespace(request.namespace)"+
		" : authorizer.group('%[2]s').resource('nodes').name(%[1]s.contains('.') ? '*' + %[1]s.substring(%[1]s.lastIndexOf('.')) : %[1]s))"+
		".check('%[3]s').allowed()", node, servedGroup, verb)
}
