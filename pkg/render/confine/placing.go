package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// placingVariables follow those of ownObjectsPolicy. "placing" is true of an update to a pod that
// awaits the placer. "edits" is true of an update to a home pod itself, and not to its status.
func placingVariables() []admissionv1.Variable {
	return []admissionv1.Variable{
		{Name: "edits", Expression: "variables.homePod && request.operation == 'UPDATE' && variables.subresource == ''"},
		{Name: "placing", Expression: fmt.Sprintf("variables.homePod && request.operation == 'UPDATE' && variables.node == '' && %s != ''", label("oldObject", contract.PlacedByLabel))},
	}
}

// placingValidations keep a link to the placer's own changes, and to the pods of its own policies.
// Any link of the namespace may lift the gate alone, which frees the pod of a policy that has left Git.
func placingValidations() []admissionv1.Validation {
	const tolerations, gates, selector = "%s.spec.?tolerations.orValue([])", "%s.spec.?schedulingGates.orValue([])", "%s.spec.?nodeSelector.orValue({})"
	const labels, annotations = "%s.metadata.?labels.orValue({})", "%s.metadata.?annotations.orValue({})"
	now := func(field string) string { return fmt.Sprintf(field, "object") }
	was := func(field string) string { return fmt.Sprintf(field, "oldObject") }
	same := func(field string) string { return now(field) + " == " + was(field) }
	sameBut := func(field string, keys ...string) string {
		return fmt.Sprintf("%[1]s.all(key, key in ['%[3]s'] || key in %[2]s && %[1]s[key] == %[2]s[key]) && %[2]s.all(key, key in ['%[3]s'] || key in %[1]s)",
			now(field), was(field), strings.Join(keys, "', '"))
	}
	ownPolicy := fmt.Sprintf("authorizer.group('%s').resource('policies').namespace(variables.space).name(%s).check('place').allowed()",
		rbac.ServedGroup, label("oldObject", contract.PlacedByLabel))
	liftsOnly := strings.Join([]string{"variables.edits", same(labels), same(annotations), same(tolerations), same(selector)}, " && ")
	return []admissionv1.Validation{
		// With the link's label, a home pod would pass for one of the link's own objects.
		refuseUnless(fmt.Sprintf("!variables.homePod || request.operation != 'UPDATE' || %s == %s", label("object", contract.LinkLabel), label("oldObject", contract.LinkLabel)),
			"a link may not change a home pod's "+contract.LinkLabel+" label"),
		refuseUnless("!variables.edits || variables.placing", "a link may edit a pod only while that pod awaits the placer"),
		refuseUnless(fmt.Sprintf("!variables.placing || %s || %s", liftsOnly, ownPolicy), "a link may place only the pods of its own policies"),
		refuseUnless("!variables.placing || "+strings.Join([]string{
			sameBut(labels, contract.SentToLabel), sameBut(annotations, contract.AssignmentAnnotation), unchanged("finalizers", "ownerReferences"),
			same("%s.status.?phase"), same("%s.status.?podIPs"),
		}, " && "), "a link that places a pod may record only where it goes, and why it waits"),
		refuseUnless("!variables.edits || "+strings.Join([]string{
			sameBut("dyn(%s.spec)", "tolerations", "schedulingGates", "nodeSelector"), sameBut(selector, contract.HostLabel),
			fmt.Sprintf("%s.all(t, t in %s || t.?key.orValue('') == '%s')", now(tolerations), was(tolerations), contract.VirtualTaint),
			fmt.Sprintf("%s.all(g, g in %s || g.name == '%s')", was(gates), now(gates), contract.PlacerGate),
		}, " && "), "a link that places a pod may only let it onto virtual nodes, and lift the gate "+contract.PlacerGate),
	}
}

// sentToLink is CEL for whether a pod that is a policy's parameter is unbound, and has been sent to the link.
func sentToLink() string {
	return fmt.Sprintf("%s == '' && %s == %s", paramsNode, label("params", contract.SentToLabel), linkID())
}
