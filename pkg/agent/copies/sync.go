package copies

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// versions are the resource versions of an object and its copy; "" for one that is absent.
type versions struct{ home, host string }

// pair is an object at home and its copy. Either may be nil.
type pair struct{ home, host *unstructured.Unstructured }

func (c *Copier) wanted(k key) bool {
	if !k.Kind.everywhere() {
		return c.usage.used(k) || time.Now().Before(c.histories.get(k).keptUntil)
	}
	return !c.leaving(k.Namespace) || slices.ContainsFunc(c.link.HostPods.By(cluster.ByLink, c.link.ID),
		func(pod *cluster.Pod) bool { return pod.HomeNamespace == k.Namespace })
}

func (c *Copier) originals(k key) dynamic.ResourceInterface {
	return c.link.Home.Client.Dynamic.Resource(k.Kind.Resource).Namespace(k.Namespace)
}

func (c *Copier) copies(k key) dynamic.ResourceInterface {
	return c.link.Host.Client.Dynamic.Resource(k.Kind.Resource).Namespace(c.config.Offload(k.Namespace).HostNamespace)
}

func (c *Copier) lock(k key) (unlock func()) {
	name := k.Kind.Name + "/" + k.Namespace + "/" + k.Name
	c.locks.LockKey(name)
	return func() { _ = c.locks.UnlockKey(name) }
}

// sync brings one copy up to date. It costs no request while both versions are as last verified.
func (c *Copier) sync(ctx context.Context, k key, homeVersion string) error {
	defer c.lock(k)()
	offload, cached := c.config.Offload(k.Namespace), c.watches[scope{k.Kind, k.Namespace}].host
	last, known := c.verified.Load(k)
	if known && c.wanted(k) && cached.Synced() && last == (versions{homeVersion, versionOf(cached.Get(offload.HostNamespace, k.hostName(offload)))}) {
		return nil
	}
	_, err := c.copy(ctx, k)
	return err
}

// refresh is sync for a caller that needs both objects.
func (c *Copier) refresh(ctx context.Context, k key) (pair, error) {
	defer c.lock(k)()
	return c.copy(ctx, k)
}

// copy makes, changes or removes a copy, under its key's lock.
func (c *Copier) copy(ctx context.Context, k key) (pair, error) {
	c.verified.Delete(k)
	offload, wanted := c.config.Offload(k.Namespace), c.wanted(k)
	var home *unstructured.Unstructured
	host, err := get(ctx, c.copies(k), k.hostName(offload))
	if err == nil && wanted {
		home, err = get(ctx, c.originals(k), k.Name)
	}
	if err == nil && !wanted && host != nil && isCopy(host, c.link.ID) {
		err = c.confirmCurrent(ctx, offload)
		// Its pod may have come to light just now.
		if err == nil && c.wanted(k) {
			err = errBehind
		}
	}
	if err != nil {
		return pair{}, err
	}
	switch {
	case host == nil || isCopy(host, c.link.ID):
		if host, err = c.write(ctx, c.copies(k), k, home, host); err != nil {
			return pair{}, err
		}
	case !wanted, k.Kind.reflected() && home == nil:
		return pair{}, nil
	case k.Kind != coreKind(accountKind) || host.GetLabels()[contract.LinkLabel] != c.link.ID:
		// Even with nothing to copy, a pod that named it would get the host's.
		return pair{}, link.Refuse("NameTaken", "%s %s/%s already exists in %s, and this link did not make it; rename it at home, or use namespaceMapping: Prefixed",
			k.Kind.Name, host.GetNamespace(), host.GetName(), c.config.Host.Name)
	}
	if wanted && (home != nil || !k.Kind.reflected()) {
		c.verified.Store(k, versions{liveVersion(home), liveVersion(host)})
	}
	return pair{home, host}, nil
}

// write makes the host's copy match home, and returns it. Either may be nil.
func (c *Copier) write(ctx context.Context, copies dynamic.ResourceInterface, k key, home, host *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var wanted *unstructured.Unstructured
	var err error
	if home != nil {
		wanted, err = translate(c.link.ID, c.config.Offload(k.Namespace), k, home)
	}
	// An object that was made anew at home may differ in fields that cannot change.
	if host != nil && (wanted == nil || host.GetAnnotations()[cluster.HomeUIDAnnotation] != string(home.GetUID())) {
		if err := copies.Delete(ctx, host.GetName(), *metav1.NewPreconditionDeleteOptions(string(host.GetUID()))); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		host = nil
	}
	if wanted == nil {
		return nil, err
	}
	if host == nil {
		host, err = copies.Create(ctx, wanted, metav1.CreateOptions{})
	} else if next := updated(k.Kind, host, wanted); next != nil {
		host, err = copies.Update(ctx, next, metav1.UpdateOptions{})
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
		why := err.Error()
		if k.Kind == coreKind(secretKind) { // A webhook's message may quote the data.
			why = fmt.Sprintf("%s; check the quota and admission rules of namespace %s there", apierrors.ReasonForError(err), wanted.GetNamespace())
		}
		return nil, link.Refuse("RefusedByHost", "%s does not take %s %s: %s", c.config.Host.Name, k.Kind.Name, k.Name, why)
	}
	return host, err
}

func get(ctx context.Context, from dynamic.ResourceInterface, name string) (*unstructured.Unstructured, error) {
	object, err := from.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func liveVersion(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	return object.GetResourceVersion()
}
