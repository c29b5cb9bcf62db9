// Package sizes finds the objects that are too large for an API server.
package sizes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render/builtin"
	"github.com/exclave-dev/exclave/pkg/render/output"
	"github.com/exclave-dev/exclave/pkg/steering"
)

const (
	// The defaults of etcd's --max-request-bytes, of an API server's largest request, and of CEL's parser.
	maxStoredBytes, maxRequestBytes, maxExpressionLength = 1536 << 10, 3 << 20, 100_000

	// metadataRoom is for what the API server adds to a generated object. webhookRoom is for
	// each webhook's managed fields, and the two CAs that its bundle holds during a rotation.
	metadataRoom, webhookRoom = 16 << 10, 1900
)

// Check reports each of a cluster's objects that no API server can store. It takes them
// as they will be applied, after any patches.
//
// If the render read live homes, a generated object gets only a warning: what users make in a home
// may have swollen it, and that must not keep the rest of a revision out of a host.
func Check(cluster *fleet.Cluster, objects []object.Object, fromLiveHomes bool) (problems fleet.Problems) {
	for _, o := range slices.Concat(objects, externalWebhooks(objects)) {
		switch excess := excessOf(o); {
		case excess == "":
		case o.Generated:
			problems = append(problems, fleet.Problem{
				Position: cluster.Position, Warning: fromLiveHomes,
				Message: fmt.Sprintf("Cluster %q would get %s, which no API server can store: %s; %s", cluster.Name, builtin.RefOf(o).Quoted(), excess, adviceFor(o)),
			})
		default:
			problems = append(problems, fleet.Problem{
				Position: o.Position, Message: fmt.Sprintf("no API server can store %s: %s; split it, or keep the content outside the cluster", builtin.RefOf(o).Quoted(), excess),
			})
		}
	}
	return problems
}

// externalWebhooks returns the configurations that are rendered empty, as an External agent will fill them.
func externalWebhooks(objects []object.Object) (filled []object.Object) {
	for _, o := range objects {
		if !o.Generated || o.Kind != "ConfigMap" || !strings.HasPrefix(o.Name, contract.SteeringName("")) {
			continue
		}
		var config contract.Steering
		if json.Unmarshal([]byte(gjson.GetBytes(o.JSON, "data."+gjson.Escape(contract.SteeringKey)).Str), &config) == nil && config.External {
			filled = append(filled, output.Encode(&admissionv1.MutatingWebhookConfiguration{
				ObjectMeta: metav1.ObjectMeta{Name: config.ConfigurationName()},
				Webhooks:   steering.Webhooks(&config, admissionv1.WebhookClientConfig{URL: new(steering.URL("agent.example.com", "9443", config.Home))}),
			}, ""))
		}
	}
	return filled
}

func adviceFor(generated object.Object) string {
	if strings.HasSuffix(generated.Kind, "Role") {
		return "split the role that it is made from"
	}
	return "it grows with OffloadPolicies and their namespaces, so merge the policies that are alike, or spread them over more homes"
}

// excessOf says which limit an object passes, if any. It quotes none of the object.
func excessOf(o object.Object) string {
	// Nothing this small can pass any of them.
	if len(o.JSON) <= maxExpressionLength {
		return ""
	}
	// Custom objects, and any that the API server will refuse for their shape, are not decoded.
	typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(o.JSON, nil, nil)
	if err != nil {
		typed = nil
	}
	for _, limit := range []struct {
		format     string
		size, most int
	}{
		{"it has %d bytes of annotations, and the limit is %d (256 KiB)", annotationBytes(o, typed != nil), validation.TotalAnnotationSizeLimitB},
		{"it has %d bytes of data, and the limit is %d (1 MiB)", dataBytes(typed), corev1.MaxSecretSize},
		{"it takes %d bytes in etcd, and the limit is %d (1.5 MiB)", storedBytes(o, typed), maxStoredBytes},
		{"it is %d bytes of JSON, and the limit for a request is %d (3 MiB)", len(o.JSON), maxRequestBytes},
		{"it has a CEL expression of %d characters, and the limit is %d", longestExpression(o), maxExpressionLength},
	} {
		if limit.size > limit.most {
			return fmt.Sprintf(limit.format, limit.size, limit.most)
		}
	}
	return ""
}

// annotationBytes measures the object's own annotations, and those of a built-in kind's templates.
func annotationBytes(o object.Object, builtIn bool) (most int) {
	paths := []string{"metadata"}
	if builtIn {
		paths = append(paths, "spec.template.metadata", "spec.jobTemplate.spec.template.metadata")
	}
	for _, path := range paths {
		size := 0
		for key, value := range gjson.GetBytes(o.JSON, path+".annotations").Map() {
			size += len(key) + len(value.Str)
		}
		most = max(most, size)
	}
	return most
}

func dataBytes(typed runtime.Object) (size int) {
	var text map[string]string
	var binary map[string][]byte
	switch typed := typed.(type) {
	case *corev1.ConfigMap:
		text, binary = typed.Data, typed.BinaryData
	case *corev1.Secret:
		text, binary = typed.StringData, typed.Data
	}
	for _, value := range text {
		size += len(value)
	}
	for key, value := range binary {
		if _, overridden := text[key]; !overridden {
			size += len(value)
		}
	}
	return size
}

// storedBytes is the least that a manifest takes, so that none is refused which a server
// would store. For a generated object it is the most, so that none fails later.
func storedBytes(o object.Object, typed runtime.Object) int {
	if secret, ok := typed.(*corev1.Secret); ok {
		return secret.ObjectMeta.Size() + dataBytes(secret)
	}
	size := len(o.JSON)
	if protobuf, ok := typed.(interface{ Size() int }); ok {
		size = protobuf.Size()
	}
	if o.Generated {
		size += metadataRoom + webhookRoom*int(gjson.GetBytes(o.JSON, "webhooks.#").Int())
	}
	return size
}

func longestExpression(o object.Object) (longest int) {
	if strings.HasPrefix(o.APIVersion, admissionv1.GroupName+"/") {
		for _, expression := range gjson.GetBytes(o.JSON, "@dig:expression").Array() {
			longest = max(longest, utf8.RuneCountInString(expression.Str))
		}
	}
	return longest
}
