package copies

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const (
	// copyLabel tells copies from the link's other objects in a host.
	copyLabel = "exclave.dev/copy"
	// digestAnnotation on a reflected copy stands for what was last copied. The
	// copy itself cannot be compared: the host's defaults and webhooks change it.
	digestAnnotation = "exclave.dev/digest"
)

// isCopy is false of an account that the reconciler has since rendered.
func isCopy(object metav1.Object, linkID string) bool {
	labels := object.GetLabels()
	return labels[contract.LinkLabel] == linkID && labels[copyLabel] != "" && labels[contract.FleetLabel] == ""
}

// translate returns the host's copy of a home object. Only reflected kinds keep
// their labels and annotations, which on the others would only wake the host's
// controllers, such as OpenShift's CA injector.
func translate(linkID string, offload *contract.Offload, k key, home *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	host := &unstructured.Unstructured{Object: map[string]any{"apiVersion": home.GetAPIVersion(), "kind": home.GetKind()}}
	labels, annotations := map[string]string{}, map[string]string{}
	if k.Kind == coreKind(accountKind) {
		host.Object["automountServiceAccountToken"] = false
	} else {
		maps.Copy(host.Object, content(home))
	}
	if k.Kind == coreKind(secretKind) && home.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		if offload.APIAccess != contract.APIAccessHome {
			return nil, link.Refuse("TokenNotAllowed", "Secret %s is a token for the home API server, and OffloadPolicy %s has apiAccess: %s; take the Secret out of the pod",
				k.Name, offload.Policy, offload.APIAccess)
		}
		// The host would fill a Secret of this type with a token of its own.
		host.Object["type"] = string(corev1.SecretTypeOpaque)
	}
	if k.Kind.reflected() {
		maps.Copy(labels, home.GetLabels())
		maps.Copy(annotations, home.GetAnnotations())
		maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, "exclave.dev/") })
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		encoded, err := json.Marshal([]any{host.Object, labels, annotations})
		if err != nil {
			return nil, err
		}
		annotations[digestAnnotation] = fmt.Sprintf("%x", sha256.Sum256(encoded))
	}
	labels[contract.LinkLabel], labels[contract.NamespaceLabel], labels[copyLabel] = linkID, k.Namespace, "true"
	annotations[cluster.HomeUIDAnnotation] = string(home.GetUID())
	host.SetNamespace(offload.HostNamespace)
	host.SetName(k.hostName(offload))
	host.SetLabels(labels)
	host.SetAnnotations(annotations)
	return host, nil
}

func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	delete(fields, "metadata")
	delete(fields, "status")
	return fields
}

// updated returns an existing copy with the wanted content, or nil if it has that already.
func updated(k kind, existing, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	switch {
	case k == coreKind(accountKind): // Its secrets are the host's to add.
		return nil
	case k.reflected() && existing.GetAnnotations()[digestAnnotation] == wanted.GetAnnotations()[digestAnnotation]:
		return nil
	case !k.reflected() && equality.Semantic.DeepEqual(content(existing), content(wanted)):
		return nil
	}
	next := wanted.DeepCopy()
	next.SetResourceVersion(existing.GetResourceVersion())
	next.SetFinalizers(existing.GetFinalizers())
	if status, ok := existing.Object["status"]; ok {
		next.Object["status"] = status
	}
	return next
}
