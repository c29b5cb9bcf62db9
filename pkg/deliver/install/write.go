package install

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

const fieldManager = "exclave-install"

// claim makes sure that a cluster is the one meant, and has Exclave's namespace.
func (in Installer) claim(ctx context.Context, c *kube.Client, name string) error {
	if err := checkOwner(ctx, c, in.Fleet.Name, name); err != nil {
		return err
	}
	return ensureNamespace(ctx, c)
}

// write makes the plan's objects in a cluster that has been claimed.
func (in Installer) write(ctx context.Context, c *kube.Client, name string) error {
	objects, err := in.Objects(name)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.Kind == "Namespace" {
			continue
		}
		if err := put(ctx, c, object); err != nil {
			return err
		}
	}
	if in.serves(name) {
		return nil
	}
	// An earlier install may have served it.
	if err := c.RbacV1().ClusterRoleBindings().Delete(ctx, accountName(in.Into), metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("revoke the reconcilers' rights over it: %w", err)
	}
	return nil
}

// ensureNamespace leaves an existing one as it is, and waits for one that an uninstall is still deleting.
func ensureNamespace(ctx context.Context, c *kube.Client) error {
	return poll(ctx, func() (string, error) {
		switch live, err := c.CoreV1().Namespaces().Get(ctx, contract.Namespace, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			_, err := c.CoreV1().Namespaces().Create(ctx, systemNamespace(), metav1.CreateOptions{FieldManager: fieldManager})
			return "", client.IgnoreAlreadyExists(err)
		case err == nil && live.DeletionTimestamp != nil:
			return "the namespace " + contract.Namespace + " is being deleted", nil
		default:
			return "", err
		}
	})
}

func (in Installer) putSecret(ctx context.Context, c *kube.Client, name string, data map[string][]byte) error {
	objects, err := encode(&corev1.Secret{ObjectMeta: in.meta(contract.Namespace, name), Data: data})
	if err != nil {
		return err
	}
	return put(ctx, c, objects[0])
}

func put(ctx context.Context, c *kube.Client, obj object.Object) error {
	resource, err := c.Resolve(ctx, schema.FromAPIVersionAndKind(obj.APIVersion, obj.Kind))
	if err == nil {
		_, err = c.Dynamic.Resource(resource.GroupVersionResource).Namespace(obj.Namespace).
			Patch(ctx, obj.Name, types.ApplyPatchType, obj.JSON, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
	}
	if err == nil {
		return nil
	}
	if obj.Kind == "Secret" {
		err = kube.Redact(err)
	}
	return fmt.Errorf("write %s: %w", obj.Ref(), err)
}
