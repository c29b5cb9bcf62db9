// Package live reads from a home what a render depends on beyond Git: its
// namespaces, for globs, and its RBAC, for a mirror of the live cluster. A home
// that cannot be read gives an error, never an empty snapshot.
package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

const (
	firstListTimeout = 15 * time.Second
	// settle gathers a burst, such as a Helm release, into one snapshot.
	settle = 100 * time.Millisecond
)

// Need is what must be read from one home.
type Need struct{ Namespaces, RBAC bool }

// Needs says, by home, what the renders of the chosen clusters depend on.
func Needs(f *fleet.Fleet, chosen func(cluster string) bool) map[string]Need {
	needs := map[string]Need{}
	for _, link := range f.Links {
		if !chosen(link.Home) && !chosen(link.Host) && !chosen(link.AgentCluster) {
			continue
		}
		for _, name := range link.Policies {
			policy, need := f.Policy(name), needs[link.Home]
			need.Namespaces = need.Namespaces || slices.ContainsFunc(policy.Namespaces, glob.Is)
			need.RBAC = need.RBAC || chosen(link.Host) && policy.RBAC.Mirror && policy.RBAC.From == fleet.RBACFromLive
			if need != (Need{}) {
				needs[link.Home] = need
			}
		}
	}
	return needs
}

// Read takes one snapshot.
func Read(ctx context.Context, client *kube.Client, need Need) (render.LiveHome, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	var snapshot *render.LiveHome
	err := Follow(ctx, client, need, func(home render.LiveHome) { snapshot = &home; done() })
	if snapshot == nil {
		return render.LiveHome{}, err
	}
	return *snapshot, nil
}

// Follow publishes a snapshot whenever it changes, until ctx ends or the home fails.
func Follow(ctx context.Context, client *kube.Client, need Need, publish func(render.LiveHome)) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	overdue := time.AfterFunc(firstListTimeout, func() { fail(errors.New("it does not answer")) })
	defer overdue.Stop()

	changed := make(chan struct{}, 1)
	var mirrors []*kube.Mirror
	for _, resource := range need.resources() {
		mirror := kube.NewMirror(func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
		mirrors = append(mirrors, mirror)
		followers.Go(func() { client.Follow(ctx, kube.Selection{Resource: resource}, mirror, fail) })
	}
	var last *render.LiveHome
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
		if slices.ContainsFunc(mirrors, func(m *kube.Mirror) bool { return !m.Listed() }) {
			continue
		}
		overdue.Stop()
		if next := snapshot(mirrors); last == nil || !reflect.DeepEqual(*last, next) {
			last = &next
			publish(next)
		}
		kube.Pause(ctx, settle)
	}
}

func (n Need) resources() []schema.GroupVersionResource {
	core, rbac := corev1.SchemeGroupVersion.WithResource, rbacv1.SchemeGroupVersion.WithResource
	var resources []schema.GroupVersionResource
	if n.Namespaces {
		resources = append(resources, core("namespaces"))
	}
	if n.RBAC {
		resources = append(resources, core("serviceaccounts"), rbac("roles"), rbac("rolebindings"), rbac("clusterroles"), rbac("clusterrolebindings"))
	}
	return resources
}

func snapshot(mirrors []*kube.Mirror) render.LiveHome {
	var home render.LiveHome
	for _, mirror := range mirrors {
		for _, obj := range mirror.Objects() {
			if obj.GetKind() == "Namespace" {
				home.Namespaces = append(home.Namespaces, obj.GetName())
			} else {
				home.RBAC = append(home.RBAC, asManifest(obj))
			}
		}
	}
	slices.Sort(home.Namespaces)
	slices.SortFunc(home.RBAC, func(a, b object.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return home
}

func asManifest(live *unstructured.Unstructured) object.Object {
	obj := live.DeepCopy()
	obj.SetResourceVersion("")
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	// It was decoded from JSON, so it encodes.
	text, _ := json.Marshal(obj.Object)
	return object.Object{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName(), JSON: text}
}
