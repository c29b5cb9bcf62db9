package object

import (
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// HoldsData reports whether deleting the object deletes data with it.
func (r Ref) HoldsData() bool {
	return r.Is("", "Namespace") || r.Is("", "PersistentVolume") || r.Is("", "PersistentVolumeClaim") || r.IsCRD()
}

// IsIsolation is true of the NetworkPolicy that an earlier release rendered, and that the agent now keeps.
// Deleting it would let other homes in until the new agent runs.
func (r Ref) IsIsolation() bool {
	return r.Is("networking.k8s.io", "NetworkPolicy") && r.Name == contract.IsolationName
}

// IsCRD is true of a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

// IsWorkload is true of the built-in kinds that keep pods running.
func (r Ref) IsWorkload() bool {
	return r.Is("apps", "Deployment") || r.Is("apps", "StatefulSet") || r.Is("apps", "DaemonSet") || r.Is("apps", "ReplicaSet")
}

// IsRBAC is true of roles and their bindings.
func (r Ref) IsRBAC() bool { return GroupOf(r.APIVersion) == "rbac.authorization.k8s.io" }

// AdmissionGroup is the API group of webhooks and admission policies.
const AdmissionGroup = "admissionregistration.k8s.io"

// IsAdmission is true of what can make the API server refuse other objects.
func (r Ref) IsAdmission() bool {
	return GroupOf(r.APIVersion) == AdmissionGroup || r.Is("", "ResourceQuota") || r.Is("", "LimitRange")
}

// defines reports whether a CRD's name is that of an object's kind, in a regular plural.
func (r Ref) defines(o Ref) bool {
	plural, group, _ := strings.Cut(r.Name, ".")
	kind := strings.ToLower(o.Kind)
	return group == GroupOf(o.APIVersion) && slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, plural)
}
