package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// An API server converts the whole request for CEL once to try a policy's match conditions, and three
// times more if they hold. That, and not the expressions, is most of what a policy costs. So the
// policies that judge each pod's writes do not match a request that they would plainly allow.

// except keeps a policy from matching the requests that allowed is true of. Each of those must pass all the
// policy's validations. A match condition has no variables, and may ask the authorizer twice.
func except(policy admissionv1.ValidatingAdmissionPolicySpec, allowed string) admissionv1.ValidatingAdmissionPolicySpec {
	if len(policy.MatchConditions) == 0 {
		policy.MatchConditions = []admissionv1.MatchCondition{{Name: "not-plainly-allowed", Expression: "!(" + allowed + ")"}}
		return policy
	}
	// Every condition is evaluated, so only within one does the first part spare the rest.
	first := &policy.MatchConditions[0]
	first.Expression = "(" + first.Expression + ") && !(" + allowed + ")"
	return policy
}

// onlyRefusals is except for a policy with one validation, which uses no variable.
func onlyRefusals(policy admissionv1.ValidatingAdmissionPolicySpec) admissionv1.ValidatingAdmissionPolicySpec {
	return except(policy, policy.Validations[0].Expression)
}

// routineWrite is CEL for the writes that a link makes for each pod and node, where ownObjectsPolicy allows them.
// A validation that is added there for one of these resources must be added here too.
func routineWrite() string {
	const resource, subresource, space = "request.resource.resource", "request.?subResource.orValue('')", "request.?namespace.orValue('')"
	const node = "oldObject.spec.?nodeName.orValue('')"
	all := func(terms ...string) string { return strings.Join(terms, " && ") }
	own := func(object string) string {
		return fmt.Sprintf("(%s == null || %s == %s)", object, label(object, contract.LinkLabel), linkID())
	}
	ownObject := all(own("object"), own("oldObject"), fmt.Sprintf("(%s != 'kube-node-lease' || oldObject != null)", space))
	homePodStatus := all(node+" != ''", label("object", contract.LinkLabel)+" == "+label("oldObject", contract.LinkLabel),
		fmt.Sprintf("(%s == %s || %s)", label("oldObject", contract.ServedByLabel), linkID(), mayOnNode("serve", node)), "("+mayHaveAddresses()+")")

	return fmt.Sprintf("request.resource.group == '' ? (%[1]s == 'status' ? %[2]s == 'pods' && %[3]s : (%[4]s) && %[5]s) : %[6]s",
		subresource, resource, homePodStatus, strings.Join([]string{
			all(subresource+" == ''", resource+" in ['pods', 'events']"),
			all(subresource+" == ''", resource+" == 'secrets'", "("+noAccountToken+")"),
			all(subresource+" == 'token'", boundToPod),
		}, " || "), ownObject,
		all("request.resource.group == 'coordination.k8s.io'", resource+" == 'leases'", space+" == 'kube-node-lease'", ownObject))
}
