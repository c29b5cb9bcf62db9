package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNotServed means that the cluster answered, and has no such kind.
var ErrNotServed = errors.New("the cluster does not serve it")

// Resource is where a cluster keeps a kind.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
}

// Namespace is where an object lives that states this namespace, or none.
func (r Resource) Namespace(stated string) string {
	switch {
	case !r.Namespaced:
		return ""
	case stated == "":
		return metav1.NamespaceDefault
	}
	return stated
}

// Root is the URL path of the resource's group and version.
func (r Resource) Root() string { return root(r.GroupVersion()) }

func root(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

type kinds struct {
	mu    sync.Mutex
	known map[schema.GroupVersionKind]Resource
}

// Resolve finds a kind. It asks about that kind's group alone, so a broken
// aggregated API elsewhere does not matter.
func (c *Client) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	c.kinds.mu.Lock()
	resource, ok := c.kinds.known[gvk]
	c.kinds.mu.Unlock()
	if ok {
		return resource, nil
	}
	var list metav1.APIResourceList
	if err := c.discover(ctx, root(gvk.GroupVersion()), &list); err != nil {
		return Resource{}, err
	}
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	if c.kinds.known == nil {
		c.kinds.known = map[schema.GroupVersionKind]Resource{}
	}
	for _, served := range list.APIResources {
		if !strings.Contains(served.Name, "/") {
			gv := gvk.GroupVersion()
			c.kinds.known[gv.WithKind(served.Kind)] = Resource{gv.WithResource(served.Name), served.Namespaced}
		}
	}
	if resource, ok := c.kinds.known[gvk]; ok {
		return resource, nil
	}
	return Resource{}, notServed(gvk)
}

// ResolveAnyVersion finds a kind in the version asked for, or else in another.
func (c *Client) ResolveAnyVersion(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	resource, err := c.Resolve(ctx, gvk)
	if !errors.Is(err, ErrNotServed) || gvk.Group == "" {
		return resource, err
	}
	var group metav1.APIGroup
	if err := c.discover(ctx, path.Join("/apis", gvk.Group), &group); err != nil {
		return Resource{}, err
	}
	for _, version := range group.Versions {
		resource, err := c.Resolve(ctx, gvk.GroupKind().WithVersion(version.Version))
		if !errors.Is(err, ErrNotServed) {
			return resource, err
		}
	}
	return Resource{}, notServed(gvk)
}

// Forget makes the next Resolve of a group's kinds ask again.
func (c *Client) Forget(group string) {
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	for gvk := range c.kinds.known {
		if gvk.Group == group {
			delete(c.kinds.known, gvk)
		}
	}
}

// discover leaves the answer empty where there is no such group or version.
func (c *Client) discover(ctx context.Context, path string, answer any) error {
	body, err := c.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("discover %s: %w", path, err)
	}
	return json.Unmarshal(body, answer)
}

func notServed(gvk schema.GroupVersionKind) error {
	return fmt.Errorf("kind %s of %s: %w; add its CustomResourceDefinition, or correct the apiVersion", gvk.Kind, gvk.GroupVersion(), ErrNotServed)
}
