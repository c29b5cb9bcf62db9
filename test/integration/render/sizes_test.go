package render_test

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/pkg/render/sizes"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

func TestSizeLimitsAreTheServers(t *testing.T) {
	c := lab.Start(t, lab.Options{Clusters: lab.Named("home"), NoBinary: true}).Cluster("home")

	t.Run("the largest webhook configuration that validates holds two CAs", func(t *testing.T) {
		configuration := func(policies int) (objects []object.Object, valid bool) {
			f := rendered.WithPolicies(rendered.Fleet(t, `clusters: {home: {}, host: {}}
peerings: p: spec: {home: "home", hosts: names: ["host"]}
policies: p: spec: {home: "home", namespaces: ["shop"]}`), policies)
			objects, _ = rendered.Cluster(t, render.Input{Fleet: f}, "home")
			valid = len(sizes.Check(f.Cluster("home"), objects, false)) == 0
			return slices.DeleteFunc(objects, func(o object.Object) bool { return o.Kind != "MutatingWebhookConfiguration" }), valid
		}
		most := sort.Search(2000, func(n int) bool { _, valid := configuration(n + 1); return !valid })
		t.Logf("%d policies validate", most)
		fewer, _ := configuration(most - 1)
		largest, _ := configuration(most)
		rendered.Apply(t, c.Client, largest)

		var live admissionv1.MutatingWebhookConfiguration
		must.Succeed(t, c.Client.Get(t.Context(), client.ObjectKey{Name: largest[0].Name}, &live))
		const bytesOfACA = 620
		for i := range live.Webhooks {
			live.Webhooks[i].ClientConfig.CABundle = bytes.Repeat([]byte("x"), 2*bytesOfACA)
		}
		must.Succeed(t, c.Client.Update(t.Context(), &live, client.FieldOwner("exclave-agent")))
		if len(live.ManagedFields) != 2 {
			t.Error("the server dropped the managed fields to make it fit")
		}
		rendered.Apply(t, c.Client, fewer)
	})

	t.Run("a manifest is refused from the same size on", func(t *testing.T) {
		configMap, meta := metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, metav1.ObjectMeta{Namespace: "default", Name: "big"}
		text := func(n int) string { return strings.Repeat("x", n) }
		for over := range 2 {
			for limit, o := range map[string]client.Object{
				"data": &corev1.ConfigMap{TypeMeta: configMap, ObjectMeta: meta, Data: map[string]string{"a": text(1 << 20), "b": text(over)}},
				"a Secret's data": &corev1.Secret{
					TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: meta,
					Data: map[string][]byte{"a": make([]byte, 1<<20)}, StringData: map[string]string{"b": text(over)},
				},
				"annotations": &corev1.ConfigMap{TypeMeta: configMap, ObjectMeta: metav1.ObjectMeta{
					Namespace: "default", Name: "big", Annotations: map[string]string{"a": text(256<<10 - 1 + over)},
				}},
				"an expression": &admissionv1.ValidatingAdmissionPolicy{
					TypeMeta: metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy"}, ObjectMeta: metav1.ObjectMeta{Name: "big"},
					Spec: admissionv1.ValidatingAdmissionPolicySpec{
						MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
							Operations: []admissionv1.OperationType{admissionv1.Create},
							Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
						}}}},
						Validations: []admissionv1.Validation{{Expression: "'" + text(100_000-8+over) + "' != ''"}},
					},
				},
			} {
				problems := sizes.Check(&fleet.Cluster{}, []object.Object{rendered.Object(t, o)}, false)
				if err := c.Client.Create(t.Context(), o, client.DryRunAll); (err != nil) != (over == 1) || len(problems) != over {
					t.Errorf("%s, %d over: Exclave says %v, and the server %.300v", limit, over, problems, err)
				}
			}
		}
	})
}
