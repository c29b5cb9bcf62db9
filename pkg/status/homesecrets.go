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
	// known is false while the inventory does not tell them all.
	known bool
	// inventory is the digest of the one that was last loaded, if any.
	inventory *[sha256.Size]byte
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
	if err != nil {
		return err
	}
	record, err := state.WithFallback(ctx, client, state.BriefRecordOf(stored))
	if err != nil {
		return err
	}
	digest := state.InventoryDigest(stored)
	if !namesEverySecret(record) {
		*h = homeSecrets{}
		return nil
	}
	if h.inventory != nil && *h.inventory == digest {
		return nil
	}
	_, record, inventory, err := state.Load(ctx, client)
	if apierrors.IsForbidden(err) {
		*h = homeSecrets{forbidden: true}
		return nil
	}
	if err == nil {
		h.learn(record, inventory, digest)
	}
	return err
}

func (h *homeSecrets) learn(record state.Record, inventory object.Inventory, digest [sha256.Size]byte) {
	h.texts, h.known, h.inventory = inventory.Secrets(), namesEverySecret(record), &digest
}

// namesEverySecret is false of a state that is damaged, or was read in the middle of a save, and of the fallback record, which is an outline.
func namesEverySecret(record state.Record) bool { return record.Err == nil && record.Refusal == "" }

// conceal takes the secrets out of what is said of a pod. If they are not known, it takes out all that may hold one.
func (h *homeSecrets) conceal(pod Pod) Pod {
	if !pod.MayQuote() {
		return pod
	}
	message, advice := h.texts.Conceal(pod.Message), h.texts.Conceal(pod.Advice)
	// The two were divided at a semicolon, which may have been a secret's.
	if !h.known || h.texts.Conceal(pod.Message+"; "+pod.Advice) != message+"; "+advice {
		return pod.WithoutQuotes()
	}
	pod.Message, pod.Advice = message, advice
	return pod
}
