package status

import (
	"context"
	"crypto/sha256"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// home is a home's view of its links, if that has been read, and why it cannot be now.
type home struct {
	links.Home
	read bool
	err  error
	// lastSeen is the age of a view that has outlasted its home's answers.
	lastSeen time.Time
	secrets  object.Secrets
}

func (h *home) lose(err error, heard time.Time) {
	if h.err == nil {
		h.lastSeen = heard
	}
	h.err = err
}

func (h home) link(f *fleet.Fleet, link fleet.Link) Link {
	l := UnreadLink(f, link, "its home pulls for itself; name it with --cluster")
	if h.read {
		stored, nodes := h.Objects(contract.LinkID(link.Home, link.Host))
		l = LinkOf(f, link, stored, nodes)
	}
	if h.err != nil {
		l.Ready, l.Message, l.Since, l.AsOf = false, "its home cannot be read: "+h.err.Error(), h.lastSeen, h.lastSeen
	}
	if l.Usage != nil {
		for i, pod := range l.Usage.Waiting {
			l.Usage.Waiting[i] = concealed(pod, h.secrets)
		}
	}
	return l
}

func concealed(pod contract.PodReport, secrets object.Secrets) contract.PodReport {
	pod.Message, pod.Advice = secrets.Conceal(pod.Message), secrets.Conceal(pod.Advice)
	return pod
}

// homeSecrets is what a home's inventory hides. A host may quote it when it says why a pod waits.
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
