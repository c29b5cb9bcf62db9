package kube

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestRefusedByAdmission(t *testing.T) {
	forbidden := func(why string) error {
		return apierrors.NewForbidden(corev1.Resource("secrets"), "x", errors.New(why))
	}
	for err, want := range map[error]bool{
		forbidden("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"):            true,
		forbidden("policy 'p' with binding 'b' denied request: no such key"):                      true,
		forbidden("exceeded quota: q, requested: count/secrets=1"):                                true,
		forbidden("status unknown for quota: q, resources: count/secrets"):                        true,
		apierrors.NewBadRequest(`admission webhook "w.example.com" denied the request: no`):       true,
		apierrors.NewInternalError(errors.New(`failed calling webhook "w.example.com": timeout`)): true,
		forbidden(`User "u" cannot create resource "secrets"`):                                    false,
		apierrors.NewInternalError(errors.New("etcdserver: request timed out")):                   false,
		context.DeadlineExceeded: false,
	} {
		if got := RefusedByAdmission(fmt.Errorf("store: %w", err)); got != want {
			t.Errorf("%v: got %v", err, got)
		}
	}
}
