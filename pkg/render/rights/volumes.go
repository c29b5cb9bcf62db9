package rights

import (
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// homeVolumeRights are a link's, all over its home. It cannot write a volume's
// status, so only home can say that a claim has been deleted.
func homeVolumeRights() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"create patch delete", "", "persistentvolumes"),
		rbac.Allow(rbac.Read, storagev1.GroupName, "storageclasses"),
	}
}

// homeClaimRights are a link's, in a home namespace that it serves.
func homeClaimRights(o *contract.Offload) []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"patch "+rbac.Amend, "", "persistentvolumeclaims"),
		rbac.Allow("patch "+rbac.Amend, "", "persistentvolumeclaims/status"),
	}
	// Home's scheduler binds no pod without a claim of that name.
	if len(o.HostClaims) > 0 {
		rules = append(rules, rbac.Allow("create", "", "persistentvolumeclaims"))
	}
	return append(rules, servedHostClaims(o)...)
}

// servedHostClaims names a namespace's hostClaims for admission.
func servedHostClaims(o *contract.Offload) []rbacv1.PolicyRule {
	if len(o.HostClaims) == 0 {
		return nil
	}
	return []rbacv1.PolicyRule{rbac.Allow("serve", rbac.ServedGroup, "hostclaims", o.HostClaims...)}
}

// hostVolumeRights are a link's, all over its host. "serve" names the classes that it may
// ask for. Without hosting.storageClass it may also leave the class to the host.
func hostVolumeRights(l *link.Link) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	classes := l.Host.StorageClasses
	if l.Host.StorageClass != "" {
		classes = append([]string{l.Host.StorageClass}, classes...)
	} else {
		rules = append(rules, rbac.Allow("serve", rbac.ServedGroup, "defaultstorageclass"))
	}
	if len(classes) > 0 {
		rules = append(rules, rbac.Allow("serve", rbac.ServedGroup, "storageclasses", classes...))
	}
	// Home's scheduler must learn which nodes reach a volume.
	if l.Nodes.Mode != contract.NodesAggregate && l.Scheduling != contract.SchedulingHost {
		rules = append(rules, rbac.Allow("get", "", "persistentvolumes"))
	}
	return rules
}

// hostClaimRights are a link's, in one of its mapped namespaces.
func hostClaimRights(o *contract.Offload) []rbacv1.PolicyRule {
	return append([]rbacv1.PolicyRule{rbac.Allow(rbac.Read+"create patch delete", "", "persistentvolumeclaims")}, servedHostClaims(o)...)
}
