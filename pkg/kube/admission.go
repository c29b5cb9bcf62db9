package kube

import (
	"errors"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A webhook or a policy chooses its own status code, so only the text tells its refusal from others.
var admissionRefusal = regexp.MustCompile(`admission webhook "[^"]+" denied the request` +
	`|failed calling webhook "` +
	`|ValidatingAdmissionPolicy '` +
	`|policy '[^']+' (with binding '[^']+' )?denied request` +
	`|(exceeded|status unknown for) quota: `)

// RefusedByAdmission reports whether a write failed on a webhook, an admission
// policy, a quota, or a namespace that is being deleted.
func RefusedByAdmission(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && (admissionRefusal.MatchString(status.ErrStatus.Message) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause))
}

// NamespaceMissing reports whether a write failed because its namespace does not exist.
func NamespaceMissing(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}
