package copies

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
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

func (c *Copier) wanted(k key) bool {
	if !k.Kind.reflected() {
		return c.usage.used(k)
	}
	return !c.leaving(k.Namespace) || slices.ContainsFunc(c.link.HostPods.By(cluster.ByLink, c.link.ID),
		func(pod *cluster.Pod) bool { return pod.HomeNamespace == k.Namespace })
}

// sync brings one copy up to date. It costs no request while both versions are as last verified.
func (c *Copier) sync(ctx context.Context, k key, homeVersion string) error {
	lock := k.Kind.Name + "/" + k.Namespace + "/" + k.Name
	c.locks.LockKey(lock)
	defer func() { _ = c.locks.UnlockKey(lock) }()

	offload, wanted := c.config.Offload(k.Namespace), c.wanted(k)
	cached := c.watches[scope{k.Kind, k.Namespace}].host
	stored, known := c.verified.LoadAndDelete(k)
	last, _ := stored.(versions)
	if known && wanted && cached.Synced() && last == (versions{homeVersion, versionOf(cached.Get(offload.HostNamespace, k.hostName(offload)))}) {
		c.verified.Store(k, last)
		return nil
	}

	homeClient := c.link.Home.Client.Dynamic.Resource(k.Kind.Resource).Namespace(k.Namespace)
	hostClient := c.link.Host.Client.Dynamic.Resource(k.Kind.Resource).Namespace(offload.HostNamespace)
	var home *unstructured.Unstructured
	host, err := get(ctx, hostClient, k.hostName(offload))
	if err == nil && wanted {
		home, err = get(ctx, homeClient, k.Name)
	}
	if err == nil && !wanted && host != nil && isCopy(host, c.link.ID) {
		err = c.confirmCurrent(ctx, offload)
		// Its pod may have come to light just now.
		if err == nil && c.wanted(k) {
			err = errBehind
		}
	}
	if err != nil {
		return err
	}
	switch {
	case host == nil || isCopy(host, c.link.ID):
		if host, err = c.write(ctx, hostClient, k, home, host); err != nil {
			return err
		}
	case !wanted, k.Kind.reflected() && home == nil:
		return nil
	case k.Kind != coreKind(accountKind) || host.GetLabels()[contract.LinkLabel] != c.link.ID:
		// Even with nothing to copy, a pod that named it would get the host's.
		return link.Refuse("NameTaken", "%s %s/%s already exists in %s, and this link did not make it; rename it at home, or use namespaceMapping: Prefixed",
			k.Kind.Name, host.GetNamespace(), host.GetName(), c.config.Host.Name)
	}
	if k.Kind.reflected() && host != nil && host.GetResourceVersion() != last.host {
		if home, err = c.bringStatusHome(ctx, homeClient, home, host); err != nil {
			return err
		}
	}
	if wanted && (home != nil || !k.Kind.reflected()) {
		c.verified.Store(k, versions{liveVersion(home), liveVersion(host)})
	}
	return nil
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

// bringStatusHome runs when the copy has changed. Every host of the namespace has
// a copy, so only the one with the object's pods speaks for it, once it has any.
func (c *Copier) bringStatusHome(ctx context.Context, originals dynamic.ResourceInterface, home, host *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	status, ok := host.Object["status"]
	if !ok || equality.Semantic.DeepEqual(status, home.Object["status"]) || c.runsElsewhere(home) {
		return home, nil
	}
	home.Object["status"] = status
	written, err := originals.UpdateStatus(ctx, home, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) { // Without a status subresource, writing status would take the right to write it all.
		c.link.Log.Warn("status cannot come home, as the kind has no status subresource", "kind", home.GetKind(), "name", home.GetName())
		return home, nil
	}
	return written, err
}

func (c *Copier) runsElsewhere(object metav1.Object) bool {
	elsewhere := false
	for _, pod := range c.link.HomePods.In(object.GetNamespace()) {
		if pod.NodeName != "" && belongsTo(pod.Decode(), object) {
			if c.link.Node(pod.NodeName) != nil {
				return false
			}
			elsewhere = true
		}
	}
	return elsewhere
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
