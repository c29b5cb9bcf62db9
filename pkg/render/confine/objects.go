package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// ownObjectsPolicy keeps every write of a link's account to what is the link's.
func ownObjectsPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	tainted := func(node string) string {
		return fmt.Sprintf("%s.?spec.?taints.orValue([]).exists(t, t.key == '%s' && t.effect == 'NoSchedule')", node, contract.VirtualTaint)
	}
	policy := admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching("*", []string{"*/*"}, admissionv1.Create, admissionv1.Update, admissionv1.Delete),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-only", Expression: isLink()}},
		Variables: linkVariables(
			admissionv1.Variable{Name: "resource", Expression: "request.resource.group + '/' + request.resource.resource"},
			admissionv1.Variable{Name: "subresource", Expression: "request.?subResource.orValue('')"},
			admissionv1.Variable{Name: "space", Expression: "request.?namespace.orValue('')"},
			admissionv1.Variable{Name: "name", Expression: "(object != null ? object : oldObject).?metadata.?name.orValue('')"},
			admissionv1.Variable{Name: "wasOwn", Expression: "oldObject == null || " + label("oldObject", contract.LinkLabel) + " == variables.link"},
			admissionv1.Variable{Name: "isOwn", Expression: "object == null || " + label("object", contract.LinkLabel) + " == variables.link"},
			admissionv1.Variable{Name: "node", Expression: "variables.resource != '/pods' ? variables.name" +
				" : variables.subresource == 'binding' ? object.target.name : oldObject.spec.?nodeName.orValue('')"},
			admissionv1.Variable{Name: "servesNode", Expression: mayOnNode("serve", "variables.node")},
			admissionv1.Variable{Name: "homePod", Expression: "variables.resource == '/pods' && (variables.subresource == 'binding' || !variables.wasOwn)"},
			admissionv1.Variable{Name: "renewal", Expression: fmt.Sprintf("variables.subresource == 'token' && variables.space == '%s'", contract.Namespace)},
		),
		Validations: []admissionv1.Validation{
			refuseUnless(strings.Join([]string{
				"variables.wasOwn && variables.isOwn", "variables.homePod", "variables.renewal",
				// These are questions and requests, and change nothing that exists.
				"oldObject == null && request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io', 'certificates.k8s.io']",
				granted(rbac.Amend), "object != null && oldObject != null && " + granted(rbac.Report) + " && " + onlyStatusChanges(),
			}, " || "), "a link may write only objects that carry its own "+contract.LinkLabel+" label"),

			refuseUnless("!variables.homePod || oldObject != null && "+label("oldObject", contract.ServedByLabel)+" == variables.link || variables.placing || variables.servesNode",
				"a link may write only its own pods"),

			// A node that has left the Peering keeps its label, and is served until its pods have gone.
			refuseUnless(fmt.Sprintf("variables.resource != '/nodes' || object == null || (oldObject != null || variables.servesNode)"+
				" && authorizer.group('%s').resource('hosts').name(%s).check('serve').allowed()"+
				" && (%s || oldObject != null && !%s)", rbac.ServedGroup, label("object", contract.HostLabel), tainted("object"), tainted("oldObject")),
				"a link's node must have one of its own names, its host's label and the "+contract.VirtualTaint+" taint"),

			// The reconciler says which policies may use the nodes that it renders.
			refuseUnless(fmt.Sprintf("variables.resource != '/nodes' || object == null || oldObject == null || %[1]s == '%[3]s' || %[1]s == %[2]s"+
				" && object.metadata.labels.all(key, !key.startsWith('%[4]s') || key in oldObject.metadata.labels)",
				label("oldObject", contract.ModeLabel), label("object", contract.ModeLabel), contract.NodesPerNode, contract.PolicyLabelPrefix),
				"a link may not open a rendered node to more policies"),

			refuseUnless("variables.space != 'kube-node-lease' || oldObject != null || variables.servesNode",
				"a link may write only the Leases of its own nodes"),

			refuseUnless("variables.resource != '/secrets' || "+noAccountToken,
				"a link may not make a Secret that the cluster would fill with an account's token"),

			refuseUnless("variables.subresource != 'token' || variables.renewal || "+boundToPod,
				"a link may ask only for tokens that are bound to a pod"),

			// A node port or an external address would take traffic that is meant for the host.
			refuseUnless("variables.resource != '/services' || object == null || object.spec.type in ['ClusterIP', 'ExternalName'] && size(object.spec.?externalIPs.orValue([])) == 0",
				"a link's Service may have only a cluster address"),

			refuseUnless(fmt.Sprintf("variables.resource != '%s/endpointslices' || variables.space != 'default' || object == null || %s != 'kubernetes'",
				discoveryv1.GroupName, label("object", discoveryv1.LabelServiceName)),
				"a link may not add to the API server's endpoints"),

			refuseUnless("variables.resource != '/endpoints' || !(variables.space == 'default' && variables.name == 'kubernetes') && "+
				unchanged("labels", "annotations", "ownerReferences", "finalizers")+" && "+othersSubsets("object")+" == "+othersSubsets("oldObject"),
				"a link may change only its own addresses in an Endpoints, and has none in the API server's"),

			// The home's relay dials the pods' addresses that Kubernetes lists as endpoints.
			refuseUnless("!variables.homePod || variables.subresource != 'status' || "+mayHaveAddresses(),
				"only a Routed or Gateway link may give a pod an address"),

			// An agent takes its orders from the ConfigMaps here, and a reconciler its turn from a Lease.
			refuseUnless(fmt.Sprintf("variables.space != '%s' || object == null || !(variables.resource in ['/configmaps', '%s/leases'])"+
				" || %s == '' && variables.name == (variables.resource == '/configmaps' ? '%s' : '%s') + variables.link",
				contract.Namespace, coordinationv1.GroupName, label("object", contract.ConfigLabel), contract.LinkStatusName(""), contract.LinkName("")),
				"in "+contract.Namespace+" a link may write only its own status and its own Lease"),
		},
	}
	policy.Variables, policy.Validations = append(policy.Variables, placingVariables()...), append(policy.Validations, placingValidations()...)
	return except(policy, routineWrite())
}

// These are CEL for a Secret and for a TokenRequest.
const (
	noAccountToken = "object == null || object.?type.orValue('') != 'kubernetes.io/service-account-token'"
	boundToPod     = "object.spec.?boundObjectRef.?kind.orValue('') == 'Pod'"
)

// mayHaveAddresses is CEL for whether a pod's status gains no address, or the link may give it one.
func mayHaveAddresses() string {
	return fmt.Sprintf("object.status.?podIPs.orValue([]).all(ip, ip in oldObject.status.?podIPs.orValue([]))"+
		" || authorizer.group('%s').resource('pods').check('address').allowed()", rbac.ServedGroup)
}

// granted is CEL for whether the link has one of Exclave's own verbs on the object of the request.
func granted(verb string) string {
	return "authorizer.group(request.resource.group).resource(request.resource.resource).subresource(variables.subresource)" +
		".namespace(variables.space).name(variables.name).check('" + strings.TrimSpace(verb) + "').allowed()"
}

// onlyStatusChanges is CEL for whether an update, of any kind, leaves all but the status as it was.
func onlyStatusChanges() string {
	return "dyn(oldObject).all(field, field == 'status' || field in dyn(object))" +
		" && dyn(object).all(field, field in ['status', 'metadata'] || field in dyn(oldObject) && dyn(object)[field] == dyn(oldObject)[field])" +
		" && " + unchanged("labels", "annotations", "ownerReferences", "finalizers", "generateName")
}

// othersSubsets is CEL for the subsets of an Endpoints that have an address without the link's mark.
func othersSubsets(endpoints string) string {
	return fmt.Sprintf("%s.?subsets.orValue([]).filter(s, (s.?addresses.orValue([]) + s.?notReadyAddresses.orValue([]))"+
		".exists(a, a.?targetRef.?fieldPath.orValue('') != '%s' + variables.link))", endpoints, contract.EndpointsMark)
}

// ownPolicyLabels keeps a link that labels its own nodes from drawing other policies' pods to them.
func ownPolicyLabels(out *output.Set, l *link.Link) {
	var own []string
	for _, policy := range l.Policies {
		own = append(own, "'"+contract.PolicyLabel(policy.Name)+"'")
	}
	enforce(out, l.Meta("", "exclave-policies-"+l.ID), admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching("", []string{"nodes", "nodes/status"}, admissionv1.Create, admissionv1.Update),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "this-link-only", Expression: isAccount(contract.LinkName(l.ID))}},
		Validations: []admissionv1.Validation{refuseUnless(
			fmt.Sprintf("object.metadata.labels.all(key, !key.startsWith('%s') || key in [%s] || oldObject != null && key in oldObject.metadata.labels)",
				contract.PolicyLabelPrefix, strings.Join(own, ", ")),
			"a link may open its nodes only to the policies that select its host")},
	}, admissionv1.ValidatingAdmissionPolicyBindingSpec{MatchResources: withLinkLabel(l)})
}
