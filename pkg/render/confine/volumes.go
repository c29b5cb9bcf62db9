package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// volumeLimits confines links' use of storage.
func volumeLimits(out *output.Set, links []*link.Link) {
	if len(link.WithHome(links, out.Cluster.Name)) > 0 {
		enforce(out, link.SharedMeta("", "exclave-home-volumes"), homeVolumesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(link.WithHost(links, out.Cluster.Name)) > 0 {
		enforce(out, link.SharedMeta("", "exclave-host-volumes"), hostVolumesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
		enforce(out, link.SharedMeta("", "exclave-available-volumes"), availableVolumesPolicy(), availableVolumesBinding())
		hostClaims(out, link.WithHost(links, out.Cluster.Name))
	}
}

// inItsHost is CEL for whether a link is in its host, since a cluster can be both
// home and host. It asks for a right that a link has only there.
func inItsHost() string {
	return "authorizer.group('').resource('persistentvolumeclaims').namespace(request.?namespace.orValue('')).check('delete').allowed()"
}

// homeVolumesPolicy lets a link make volumes that no node can mount, for claims in
// the namespaces that it serves, and change next to nothing in those claims.
// It makes a claim itself only for one of the hostClaims.
func homeVolumesPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	own := func(name string) string {
		return fmt.Sprintf("%[1]s.startsWith('%[2]s') && %[1]s.endsWith('.' + variables.link)", name, contract.VolumePrefix)
	}
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching("", []string{"persistentvolumes", "persistentvolumeclaims", "persistentvolumeclaims/status"}, admissionv1.Create, admissionv1.Update),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "links-at-home", Expression: isLink() + " && !" + inItsHost()}},
		Variables: linkVariables(
			admissionv1.Variable{Name: "volume", Expression: "request.resource.resource == 'persistentvolumes'"},
			admissionv1.Variable{Name: "newClaim", Expression: "!variables.volume && oldObject == null"},
			admissionv1.Variable{Name: "spec", Expression: "dyn(object).spec"},
			admissionv1.Variable{Name: "was", Expression: "dyn(oldObject).spec"},
			admissionv1.Variable{Name: "notes", Expression: "dyn(object).metadata.?annotations.orValue({})"},
			admissionv1.Variable{Name: "oldNotes", Expression: "dyn(oldObject).metadata.?annotations.orValue({})"},
		),
		Validations: []admissionv1.Validation{
			// A volume has exactly one source, and that never changes.
			refuseUnless(fmt.Sprintf("!variables.volume || variables.spec.?csi.?driver.orValue('') == '%s' && %s", contract.VolumeDriver, own("object.metadata.name")),
				"a link's volume must have the driver "+contract.VolumeDriver+" and one of its own names"),

			refuseUnless("!variables.volume || (oldObject != null ? variables.spec.?claimRef == variables.was.?claimRef"+
				" : variables.spec.?claimRef.?uid.orValue('') != '' && variables.spec.claimRef.?namespace.orValue('') != ''"+
				" && authorizer.group('').resource('persistentvolumeclaims').namespace(variables.spec.claimRef.namespace).check('"+strings.TrimSpace(rbac.Amend)+"').allowed())",
				"a link's volume must be for one claim, in a namespace that it serves"),

			// With this annotation, home would clear the claimRef and offer the volume to every namespace.
			refuseUnless(fmt.Sprintf("!variables.volume || !('%[1]s' in variables.notes) || oldObject != null && '%[1]s' in variables.oldNotes", storagehelpers.AnnBoundByController),
				"a link's volume must stay with its one claim"),

			// No volume at home can serve such a claim.
			refuseUnless(fmt.Sprintf("!variables.newClaim || %s && variables.spec.?storageClassName.orValue('') == '%s' && !has(variables.spec.volumeName) && size(variables.notes) == 0",
				listsHostClaim("authorizer", "request.namespace", "object.metadata.name"), contract.StorageClass),
				"a link may make a claim at home only for a name in hostClaims, with the class "+contract.StorageClass),

			// An owner that does not exist would have the claim deleted.
			refuseUnless("variables.volume || variables.newClaim || "+unchanged("labels", "finalizers", "ownerReferences")+" && variables.oldNotes.all(key, key in variables.notes || key == '"+storagehelpers.AnnSelectedNode+"')"+
				" && variables.notes.all(key, key == '"+contract.ClassifiedAnnotation+"' || key in variables.oldNotes && variables.oldNotes[key] == variables.notes[key])",
				"a link may not change a claim's metadata"),

			// A class can be set only once, and nothing else in the spec of an unbound claim can change.
			refuseUnless(fmt.Sprintf("variables.volume || variables.newClaim || (request.?subResource.orValue('') == 'status' ? %s"+
				" : !has(variables.was.volumeName) && !has(variables.spec.volumeName) && variables.spec.?storageClassName.orValue('') == '%s')", own("variables.was.?volumeName.orValue('')"), contract.StorageClass),
				"a link may only report on the claims of its own volumes, and give its class to a claim that has none"),
		},
	}
}

// hostVolumesPolicy lets a link ask its host for new, empty volumes of the classes that the host allows.
func hostVolumesPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	constraints := matching("", []string{"persistentvolumeclaims"}, admissionv1.Create, admissionv1.Update)
	constraints.ResourceRules = append(constraints.ResourceRules, matching("", []string{"pods"}, admissionv1.Create).ResourceRules...)
	asBefore := func(field string) string {
		return fmt.Sprintf("(oldObject == null ? !has(variables.spec.%[1]s) : variables.spec.?%[1]s == dyn(oldObject).spec.?%[1]s)", field)
	}
	const noEphemeral = "!dyn(object).spec.?volumes.orValue([]).exists(v, has(v.ephemeral))"
	return except(admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: constraints,
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "links-in-hosts", Expression: isLink() + " && (request.resource.resource == 'pods' || " + inItsHost() + ")",
		}},
		Variables: []admissionv1.Variable{
			{Name: "pod", Expression: "request.resource.resource == 'pods'"},
			{Name: "spec", Expression: "dyn(object).spec"},
			{Name: "class", Expression: "variables.spec.?storageClassName.orValue('')"},
			// The server records which fields were sent, and fills in the default class after that.
			{Name: "defaulted", Expression: "oldObject == null && " + sentField("accessModes") + " && !" + sentField("storageClassName")},
		},
		Validations: []admissionv1.Validation{
			refuseUnless("!variables.pod || "+noEphemeral,
				"a link must make its pods' claims itself"),

			refuseUnless("variables.pod || oldObject != null || !"+listsHostClaim("authorizer", "request.namespace", "object.metadata.name"),
				"a name in hostClaims is for the host's own claim"),

			refuseUnless("variables.pod || "+strings.Join([]string{
				asBefore("volumeName"), asBefore("selector"), asBefore("dataSource"), asBefore("dataSourceRef"), asBefore("volumeAttributesClassName"),
			}, " && "), "a link may ask only for a new, empty volume"),

			refuseUnless(fmt.Sprintf("variables.pod || !object.metadata.?annotations[?'%s'].hasValue() && (oldObject != null && %s"+
				" || variables.class != '' && (authorizer.group('%[3]s').resource('storageclasses').name(variables.class).check('serve').allowed()"+
				" || variables.defaulted && authorizer.group('%[3]s').resource('defaultstorageclass').check('serve').allowed()))",
				corev1.BetaStorageClassAnnotation, asBefore("storageClassName"), rbac.ServedGroup),
				"a link's claim must have the host's hosting.storageClass, or without that its default class, or one of its hosting.storageClasses"),
		},
	}, "request.resource.resource == 'pods' && "+noEphemeral)
}

// sentField is CEL for whether a client has set a field of the object's spec.
func sentField(name string) string {
	return fmt.Sprintf("dyn(object).metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?'f:spec'][?'f:%s'].hasValue())", name)
}

// availableVolumesPolicy keeps a link's claims from volumes that the host has already, and that
// may hold its data, unless hosting names their class. Its parameters are the links' namespaces.
func availableVolumesPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	link := linkAuthorizer("params")
	return admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:        &admissionv1.ParamKind{APIVersion: "v1", Kind: "Namespace"},
		MatchConstraints: matching("", []string{"persistentvolumes"}, admissionv1.Update),
		MatchConditions: []admissionv1.MatchCondition{{
			// An administrator may still reserve a volume for a claim.
			Name: "chosen-by-kubernetes-for-this-namespace",
			Expression: fmt.Sprintf("params != null && object.spec.?claimRef.?namespace.orValue('') == params.metadata.name && !has(oldObject.spec.claimRef)"+
				" && object.metadata.?annotations[?'%s'].hasValue()", storagehelpers.AnnBoundByController),
		}},
		// One expression may cost no more than two questions to the authorizer.
		Variables: []admissionv1.Variable{{Name: "listed", Expression: listsHostClaim(link, "params.metadata.name", "object.spec.claimRef.?name.orValue('')")}},
		Validations: []admissionv1.Validation{refuseUnless(fmt.Sprintf(
			"!%[1]s.group('').resource('persistentvolumeclaims').namespace(params.metadata.name).check('delete').allowed()"+
				" || %[1]s.group('%[2]s').resource('storageclasses').name(object.spec.?storageClassName.orValue('')).check('serve').allowed() || variables.listed", link, rbac.ServedGroup),
			"a link's claim gets an existing volume only if the host's hosting.storageClass or hosting.storageClasses names its class")},
	}
}

// availableVolumesBinding leaves out the host's own namespaces, whose claims may be the host's.
func availableVolumesBinding() admissionv1.ValidatingAdmissionPolicyBindingSpec {
	return admissionv1.ValidatingAdmissionPolicyBindingSpec{ParamRef: &admissionv1.ParamRef{
		Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: contract.LinkLabel, Operator: metav1.LabelSelectorOpExists},
			{Key: contract.HostOwnedLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
		}},
		ParameterNotFoundAction: new(admissionv1.AllowAction),
	}}
}
