package status

import (
	"context"
	"crypto/sha256"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// homeSecrets is what a home's inventory hides. A kubelet or a webhook may quote it when it says why a pod waits.
type homeSecrets struct {
	texts object.Secrets
	// inventory is the digest of the one that they are from.
	inventory [sha256.Size]byte
	// forbidden is true of a user who may not read it.
	forbidden bool
}

// refresh comes after reading what may quote a secret, since the state names one before anything that holds it is written.
func (h *homeSecrets) refresh(ctx context.Context, client *kube.Client) error {
	if h.forbidden {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stored, err := state.GetHead(ctx, client)
	digest := state.InventoryDigest(stored)
	if err != nil || digest == h.inventory {
		return err
	}
	_, _, inventory, err := state.Load(ctx, client)
	switch {
	case apierrors.IsForbidden(err):
		h.forbidden = true
	case err != nil:
		return err
	default:
		h.texts, h.inventory = inventory.Secrets(), digest
	}
	return nil
}

// conceal takes the secrets out of what is said of a pod. If they are not known, it takes out all that may hold one.
func (h *homeSecrets) conceal(pod Pod) Pod {
	switch {
	case !pod.MayQuote():
	case h.forbidden:
		pod = pod.WithoutQuotes()
	default:
		pod.Message, pod.Advice = h.texts.Conceal(pod.Message), h.texts.Conceal(pod.Advice)
	}
	return pod
}
