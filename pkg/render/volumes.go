package render

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// volumes adds a home's StorageClass, and what confines links' use of storage.
func (r *renderer) volumes(links []*link) {
	if len(r.linksFromHere(links)) > 0 {
		r.add(storageClass())
		r.enforce(sharedMeta("", "exclave-home-volumes"), homeVolumesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
	}
	if len(r.linksToHere(links)) > 0 {
		r.enforce(sharedMeta("", "exclave-host-volumes"), hostVolumesPolicy(), admissionv1.ValidatingAdmissionPolicyBindingSpec{})
		r.enforce(sharedMeta("", "exclave-available-volumes"), availableVolumesPolicy(), availableVolumesBinding())
	}
}

// storageClass leaves the choice of a host to the scheduler, and rules out real nodes.
func storageClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:           sharedMeta("", contract.StorageClass),
		Provisioner:          contract.VolumeDriver,
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
		AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{
			Key:    contract.ModeLabel,
			Values: []string{string(contract.NodesAggregate), string(contract.NodesPool), string(contract.NodesPerNode)},
		}}}},
	}
}

// homeVolumeRights are a link's, all over its home. It cannot write a volume's
// status, so only home can say that a claim has been deleted.
func homeVolumeRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow(read+"create patch delete", "", "persistentvolumes"),
		allow(read, storagev1.GroupName, "storageclasses"),
	}
}

// homeClaimRights are a link's, in a home namespace that it serves.
func homeClaimRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		allow(read+"patch "+amend, "", "persistentvolumeclaims"),
		allow("patch "+amend, "", "persistentvolumeclaims/status"),
	}
}

// hostVolumeRights are a link's, all over its host. "serve" names the classes that it may
// ask for. Without hosting.storageClass it may also leave the class to the host.
func hostVolumeRights(l *link) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	classes := l.Host.StorageClasses
	if l.Host.StorageClass != "" {
		classes = append([]string{l.Host.StorageClass}, classes...)
	} else {
		rules = append(rules, allow("serve", servedGroup, "defaultstorageclass"))
	}
	if len(classes) > 0 {
		rules = append(rules, allow("serve", servedGroup, "storageclasses", classes...))
	}
	// Home's scheduler must learn which nodes reach a volume.
	if l.Nodes.Mode != contract.NodesAggregate && l.Scheduling != contract.SchedulingHost {
		rules = append(rules, allow("get", "", "persistentvolumes"))
	}
	return rules
}

// hostClaimRights are a link's, in one of its mapped namespaces.
func hostClaimRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{allow(read+"create patch delete", "", "persistentvolumeclaims")}
}
