package links

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	psa "k8s.io/pod-security-admission/api"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/object"
)

// The Pod Security level of a host's own namespace is kept out of the objects that are
// applied. As one of their fields, a level that the host raised would be drift, and be lowered again.
const securityManager = apply.FieldManager + "-pod-security"

// withoutMinimumLevel takes the level off a Namespace for which it is only a minimum.
func withoutMinimumLevel(o object.Object) object.Object {
	var namespace unstructured.Unstructured
	if namespace.UnmarshalJSON(o.JSON) != nil || namespace.GetAnnotations()[contract.MinimumSecurityAnnotation] == "" {
		return o
	}
	unstructured.RemoveNestedField(namespace.Object, "metadata", "labels", psa.EnforceLevelLabel)
	o.JSON, _ = json.Marshal(namespace.Object) // It was decoded from JSON.
	return o
}

// levelToWrite returns the level that must be written to a namespace, or nothing. Live may be nil.
func levelToWrite(minimum string, live *corev1.Namespace) string {
	if live == nil {
		return minimum
	}
	// The server takes a level that it does not know for restricted.
	level := psa.LevelPrivileged
	stated, labelled := live.Labels[psa.EnforceLevelLabel]
	if labelled {
		level, _ = psa.ParseLevel(stated)
	}
	if psa.CompareLevels(level, psa.Level(minimum)) < 0 {
		return minimum
	}
	// A level that Exclave applied would go with its next apply.
	if slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == apply.FieldManager && ownsLabel(entry, psa.EnforceLevelLabel)
	}) {
		return stated
	}
	return ""
}

// raiseSecurity writes over only the version that was judged.
func raiseSecurity(ctx context.Context, client kubernetes.Interface, m mapping, live *corev1.Namespace) error {
	level := levelToWrite(m.minimumSecurity, live)
	if level == "" {
		return nil
	}
	namespace := corev1apply.Namespace(m.name).WithLabels(map[string]string{psa.EnforceLevelLabel: level})
	if live != nil {
		namespace.WithResourceVersion(live.ResourceVersion)
	}
	_, err := client.CoreV1().Namespaces().Apply(ctx, namespace, metav1.ApplyOptions{FieldManager: securityManager, Force: live != nil})
	return err
}
