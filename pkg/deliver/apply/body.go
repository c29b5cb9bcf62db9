package apply

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// sendsAsItIs is true of most objects, which are then never decoded.
func sendsAsItIs(o object.Object, resource kube.Resource) bool {
	return o.Kind != "Secret" && o.Kind != "ClusterRole" &&
		o.APIVersion == resource.GroupVersion().String() &&
		!bytes.Contains(o.JSON, []byte(`"resourceVersion":`)) && !bytes.Contains(o.JSON, []byte(`"uid":`)) &&
		!bytes.Contains(o.JSON, []byte(`"managedFields":`)) &&
		!slices.ContainsFunc(controllersAnnotations, func(key string) bool { return bytes.Contains(o.JSON, []byte(key)) })
}

// controllersAnnotations are in manifests that were saved from `kubectl get`. Kubernetes keeps changing them.
var controllersAnnotations = []string{
	"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
	"autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics",
	"endpoints.kubernetes.io/last-change-trigger-time", "control-plane.alpha.kubernetes.io/leader",
	corev1.LastAppliedConfigAnnotation,
}

// decodeBody returns an object as it should be applied.
func decodeBody(o object.Object, resource kube.Resource) (*unstructured.Unstructured, error) {
	body := &unstructured.Unstructured{}
	if err := body.UnmarshalJSON(o.JSON); err != nil {
		return nil, fmt.Errorf("%s is not a Kubernetes object", o.Ref())
	}
	body.SetAPIVersion(resource.GroupVersion().String())
	body.SetNamespace(resource.Namespace(o.Namespace))
	// A manifest that was saved from `kubectl get` describes another instance.
	body.SetResourceVersion("")
	body.SetUID("")
	body.SetManagedFields(nil)
	for _, key := range controllersAnnotations {
		unstructured.RemoveNestedField(body.Object, "metadata", "annotations", key)
	}

	switch ref := o.Ref(); {
	case ref.Is("", "Secret"):
		foldStringData(body)
	case ref.Is("rbac.authorization.k8s.io", "ClusterRole") && body.Object["aggregationRule"] != nil:
		// The controller manager fills these in.
		delete(body.Object, "rules")
	}
	return body, nil
}

// foldStringData does what the server would, so that Exclave owns the stored
// keys: it then sees them change, and a key that leaves Git is removed.
func foldStringData(secret *unstructured.Unstructured) {
	texts, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	if err != nil {
		// The server will refuse it.
		return
	}
	data, ok := secret.Object["data"].(map[string]any)
	if !ok {
		data = map[string]any{}
	}
	for key, text := range texts {
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		secret.Object["data"] = data
	}
	delete(secret.Object, "stringData")
}

// needsLive is true when part of the body must repeat what the cluster has.
func (rules fieldRules) needsLive(body *unstructured.Unstructured) bool {
	return rules.shared.Merge != nil || len(rules.ignore.pathsFor(body)) > 0
}

// mergeLive copies into body what belongs to others. live is nil for a new object.
func (rules fieldRules) mergeLive(body, live *unstructured.Unstructured) error {
	if rules.shared.Merge != nil {
		if err := rules.shared.Merge(body, live); err != nil {
			return err
		}
	}
	if live != nil && rules.needsLive(body) {
		for _, path := range rules.ignore.pathsFor(body) {
			path.keep(body.Object, live.Object)
		}
		body.SetResourceVersion(live.GetResourceVersion())
	}
	return nil
}

func statesReplicas(o object.Object) bool {
	var body unstructured.Unstructured
	if body.UnmarshalJSON(o.JSON) != nil {
		return false
	}
	_, stated := pointer{"spec", "replicas"}.get(body.Object)
	return stated
}

// isShared is true of a namespace that Exclave uses but others may have made and labeled.
func isShared(o object.Object) bool { return o.Generated && o.Ref().Is("", "Namespace") }
