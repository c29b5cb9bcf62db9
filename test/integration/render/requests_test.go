package render_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// request is one thing that an account tries. Writes are dry runs, which are
// authorized and admitted like any other.
type request func(context.Context, client.Client) error

type attempt struct {
	who     client.Client
	what    string
	request request
	// refusal is part of the reason, or empty for a request that must succeed.
	refusal string
}

const (
	allowed = ""
	byRBAC  = "cannot "
)

func tryAll(t *testing.T, attempts []attempt) {
	for _, a := range attempts {
		t.Run(a.what, func(t *testing.T) {
			// An API server takes a moment to see new roles, policies and pods.
			lab.Eventually(t, a.what, func() error {
				switch err := a.request(t.Context(), client.NewDryRunClient(a.who)); {
				case a.refusal == allowed:
					return err
				case err == nil:
					return errors.New("it was allowed")
				case !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), a.refusal):
					return fmt.Errorf("want a refusal with %q: %w", a.refusal, err)
				}
				return nil
			})
		})
	}
}

func as(t *testing.T, c *lab.Cluster, account string) client.Client {
	who, err := client.New(c.AccountConfig(t, "exclave-system", account), client.Options{Mapper: c.Client.RESTMapper()})
	must.Succeed(t, err)
	return who
}

// object takes "APIVERSION KIND NAMESPACE/NAME", the link whose label it has, if any, and more YAML.
func newObject(id, link string, more ...string) *unstructured.Unstructured {
	u, words := &unstructured.Unstructured{}, strings.Fields(id)
	if err := yaml.Unmarshal([]byte("{"+strings.Join(more, ", ")+"}"), &u.Object); err != nil {
		panic(err)
	}
	namespace, name, _ := strings.Cut(words[2], "/")
	u.SetAPIVersion(words[0])
	u.SetKind(words[1])
	u.SetNamespace(namespace)
	u.SetName(name)
	if link != "" {
		_ = unstructured.SetNestedField(u.Object, link, "metadata", "labels", "exclave.dev/link")
	}
	return u
}

func pod(name, link, node string, more ...string) *unstructured.Unstructured {
	spec := append([]string{"nodeName: '" + node + "'", "containers: [{name: main, image: example.com/app}]"}, more...)
	return newObject("v1 Pod "+name, link, "spec: {"+strings.Join(spec, ", ")+"}")
}

func virtualNode(name, link, host string) *unstructured.Unstructured {
	return newObject("v1 Node /"+name, link, "metadata: {labels: {exclave.dev/host: "+host+"}}", "spec: {taints: [{key: exclave.dev/virtual, effect: NoSchedule}]}")
}

func get(id string) request {
	return func(ctx context.Context, c client.Client) error {
		o := newObject(id, "")
		return c.Get(ctx, client.ObjectKeyFromObject(o), o)
	}
}

func create(o *unstructured.Unstructured) request {
	return func(ctx context.Context, c client.Client) error { return c.Create(ctx, o.DeepCopy()) }
}

func remove(id string) request {
	return func(ctx context.Context, c client.Client) error { return c.Delete(ctx, newObject(id, "")) }
}

func patch(id, merge string) request {
	return func(ctx context.Context, c client.Client) error {
		return c.Patch(ctx, newObject(id, ""), client.RawPatch(types.MergePatchType, []byte(merge)))
	}
}

// replace sets top-level fields by an update, for an account that may not patch.
func replace(id, fields string) request {
	return func(ctx context.Context, c client.Client) error {
		o := newObject(id, "")
		if err := c.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(fields), &o.Object); err != nil {
			return err
		}
		return c.Update(ctx, o)
	}
}

func patchStatus(id, merge string) request {
	return func(ctx context.Context, c client.Client) error {
		return c.Status().Patch(ctx, newObject(id, ""), client.RawPatch(types.MergePatchType, []byte(merge)))
	}
}

func labelled(namespace, name, link string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	if link != "" {
		meta.Labels = map[string]string{"exclave.dev/link": link}
	}
	return meta
}

func token(namespace, account, link, boundTo string) request {
	return func(ctx context.Context, c client.Client) error {
		bound := &corev1.Pod{ObjectMeta: labelled(namespace, boundTo, "")}
		if boundTo != "" {
			if err := c.Get(ctx, client.ObjectKeyFromObject(bound), bound); err != nil {
				return err
			}
		}
		return tokenFor(bound, account, link)(ctx, c)
	}
}

func tokenFor(bound *corev1.Pod, account, link string) request {
	return func(ctx context.Context, c client.Client) error {
		asked := &authenticationv1.TokenRequest{ObjectMeta: labelled("", "", link)}
		if bound.Name != "" {
			asked.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: bound.Name, UID: bound.UID}
		}
		return c.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: labelled(bound.Namespace, account, "")}, asked)
	}
}

// vouchedToken lists pods on a link's voucher, which is no dry run, and then asks for the first one's token.
func vouchedToken(who client.Client, link string, pods ...string) request {
	return func(ctx context.Context, c client.Client) error {
		var uids []string
		for _, name := range pods {
			listed := &corev1.Pod{}
			if err := c.Get(ctx, client.ObjectKey{Namespace: "shop", Name: name}, listed); err != nil {
				return err
			}
			uids = append(uids, string(listed.UID))
		}
		list := fmt.Sprintf(`{"metadata":{"annotations":{"exclave.dev/vouches-for":%q}}}`, strings.Join(uids, " "))
		if err := patch("v1 ServiceAccount shop/exclave-voucher-"+link, list)(ctx, who); err != nil {
			return err
		}
		return token("shop", "default", link, pods[0])(ctx, c)
	}
}

func evict(name, link string) request {
	return func(ctx context.Context, c client.Client) error {
		return c.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: labelled("shop", name, "")}, &policyv1.Eviction{ObjectMeta: labelled("shop", name, link)})
	}
}

func listPods(namespace string) request {
	return func(ctx context.Context, c client.Client) error {
		return c.List(ctx, &corev1.PodList{}, client.InNamespace(namespace))
	}
}

func bind(name, node string) request { return bindIn("shop", name, node) }

func bindIn(namespace, name, node string) request {
	return func(ctx context.Context, c client.Client) error {
		binding := &corev1.Binding{ObjectMeta: labelled(namespace, name, ""), Target: corev1.ObjectReference{Kind: "Node", Name: node}}
		return c.SubResource("binding").Create(ctx, &corev1.Pod{ObjectMeta: binding.ObjectMeta}, binding)
	}
}

func seed(t *testing.T, c *lab.Cluster, objects ...*unstructured.Unstructured) {
	for _, o := range objects {
		if o.GetNamespace() != "" {
			must.Succeed(t, c.CreateNamespace(t.Context(), o.GetNamespace()))
		}
		must.Succeed(t, c.Client.Create(t.Context(), o))
	}
}
