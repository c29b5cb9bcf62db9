package render_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestMirror")
	seeds     = flag.Uint64("seeds", 8, "how many seeds TestMirror tries")

	rbacKinds = []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
)

// TestMirror puts random RBAC into a home and its mirror into a host, and asks
// both API servers the same questions. Seeds take turns at the two sources, the
// two mappings, and a host that allows every role cluster-wide.
func TestMirror(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: []lab.Spec{{Name: "home", Controllers: true}, {Name: "host"}}, NoBinary: true})
	home, host := l.Cluster("home"), l.Cluster("host")
	for _, namespace := range homeNamespaces {
		must.Succeed(t, home.CreateNamespace(t.Context(), namespace))
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			from, mapping, prefix, trusted := []string{"Git", "Live"}[seed%2], "SameName", "", ""
			if seed/2%2 == 1 {
				mapping, prefix = "Prefixed", "home-"
			}
			if seed/4%2 == 1 {
				trusted = `"view", "edit", "admin", "cluster-admin", "sum", "role-0", "role-1", "role-2", "role-3", "role-4", "role-5"`
			}
			in := render.Input{Fleet: rendered.Fleet(t, fmt.Sprintf(`
				clusters: {home: {}, host: spec: hosting: clusterRoles: [%s]}
				peerings: host: spec: {home: "home", hosts: names: ["host"]}
				policies: all: spec: {home: "home", namespaces: ["red", "blue"], apiAccess: "Host", rbac: from: %q, namespaceMapping: %q}
			`, trusted, from, mapping))}

			rbac := randomRBAC(t, d)
			rendered.Apply(t, home.Client, rbac)
			defer rendered.Delete(t, home.Client, rbac, rbacKinds...)
			awaitAggregation(t, home)
			in.Manifests = map[string][]object.Object{"home": rbac}
			if from == "Live" {
				in.Manifests, in.Live = nil, render.Snapshot{"home": {RBAC: liveRBAC(t, home)}}
			}
			mirror, warnings := rendered.Cluster(t, in, "host")
			rendered.Apply(t, host.Client, mirror)
			defer rendered.Delete(t, host.Client, mirror, rbacKinds...)
			awaitAuthorizer(t, home, seed)
			awaitAuthorizer(t, host, seed)

			compare(t, d, home, host, prefix, warnings)
		})
	}
}

func compare(t *testing.T, d dice, home, host *lab.Cluster, prefix string, warnings fleet.Problems) {
	mirroredTo := map[string]string{"red": prefix + "red", "blue": prefix + "blue"}
	hostAccount := map[string]string{"default": "exclave-default", "exclave-default": "exclave-exclave-default", "one": "one", "two": "two"}
	agreed := 0
	for range 1000 {
		namespace, account := pick(d, "red", "blue"), pick(d, accounts...)
		group, resource, _ := strings.Cut(pick(d, resources...), ":")
		asked := authorizationv1.ResourceAttributes{
			Namespace: pick(d, "red", "red", "blue", "blue", "grey", "exclave-system", ""),
			Verb:      pick(d, verbs...), Group: group, Name: pick(d, "", "named"),
		}
		asked.Resource, asked.Subresource, _ = strings.Cut(resource, "/")
		what := fmt.Sprintf("%s/%s may %s %s.%s %q in %q", namespace, account, asked.Verb, resource, group, asked.Name, asked.Namespace)

		atHome := may(t, home, namespace, account, asked)
		target, mapped := mirroredTo[asked.Namespace]
		if mapped {
			asked.Namespace = target
		}
		switch inHost := may(t, host, mirroredTo[namespace], hostAccount[account], asked); {
		case inHost && !atHome:
			t.Errorf("only in the host, %s", what)
		case inHost && lifts(asked.Verb, group, resource, mapped):
			t.Errorf("it lifts the host's limits that %s", what)
		case inHost:
			agreed++
		case atHome && mapped && !listed(warnings, asked.Verb, group, resource):
			t.Errorf("only at home, and with no warning, %s", what)
		}
	}
	if agreed == 0 {
		t.Error("the mirror allowed nothing, so this seed shows nothing")
	}
	t.Logf("%d of 1000 requests were allowed in both", agreed)
}

// lifts is the test's own statement of what no mirror may allow.
func lifts(verb, group, resource string, mapped bool) bool {
	reads := verb == "get" || verb == "list" || verb == "watch"
	base, _, _ := strings.Cut(resource, "/")
	switch {
	case resource == "serviceaccounts" && verb == "impersonate":
		return true
	case slices.Contains([]string{"namespaces", "resourcequotas", "limitranges", "networkpolicies", "securitycontextconstraints"}, base),
		group == rbacv1.GroupName, resource == "pods/status", resource == "serviceaccounts/token":
		return !reads
	case mapped || group == "example.com":
		return false
	}
	return !reads || resource == "secrets" || resource == "pods/exec" || resource == "nodes/proxy"
}

// listed reports whether a warning names a right as left out.
func listed(warnings fleet.Problems, verb, group, resource string) bool {
	special := slices.Index(verbs, verb) >= slices.Index(verbs, "bind")
	_, subresource, _ := strings.Cut(resource, "/")
	builtIn := group != "example.com" && group != "security.openshift.io"
	spellings := []string{resource, "*", "*/" + subresource}
	for _, warning := range warnings {
		_, list, _ := strings.Cut(warning.Message, "left out in the mapped namespaces: ")
		for part := range strings.SplitSeq(list, "; ") {
			leftVerbs, leftResources, _ := strings.Cut(part, " on ")
			if all := strings.Split(leftVerbs, ", "); !slices.Contains(all, verb) && (!special || !slices.Contains(all, "(special)")) {
				continue
			}
			for left := range strings.SplitSeq(leftResources, ", ") {
				leftResource, leftGroup, _ := strings.Cut(left, ".")
				if slices.Contains(spellings, leftResource) && (leftGroup == group || leftGroup == "(unknown)" && !builtIn) {
					return true
				}
			}
		}
	}
	return false
}

func may(t *testing.T, c *lab.Cluster, namespace, account string, asked authorizationv1.ResourceAttributes) bool {
	review, err := c.Clientset.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + account,
			Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
			ResourceAttributes: &asked,
		},
	}, metav1.CreateOptions{})
	must.Succeed(t, err)
	return review.Status.Allowed
}

func liveRBAC(t *testing.T, c *lab.Cluster) (objects []object.Object) {
	for _, kind := range rbacKinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind + "List"))
		must.Succeed(t, c.Client.List(t.Context(), list))
		for _, item := range list.Items {
			objects = append(objects, rendered.Object(t, item.Object))
		}
	}
	return objects
}

// awaitAggregation waits until the controller manager has no more to do.
func awaitAggregation(t *testing.T, c *lab.Cluster) {
	lab.Eventually(t, "aggregated roles are the sums of their parts", func() error {
		var roles rbacv1.ClusterRoleList
		must.Succeed(t, c.Client.List(t.Context(), &roles))
		for _, role := range roles.Items {
			if role.AggregationRule == nil {
				continue
			}
			var parts []rbacv1.PolicyRule
			for _, part := range roles.Items {
				if labels.SelectorFromSet(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels).Matches(labels.Set(part.Labels)) {
					parts = append(parts, part.Rules...)
				}
			}
			all, _ := validation.Covers(role.Rules, parts)
			if noMore, _ := validation.Covers(parts, role.Rules); !all || !noMore {
				return errors.New(role.Name + " is not")
			}
		}
		return nil
	})
}

// awaitAuthorizer writes one more object of each kind. An authorizer that has
// seen those has seen all that came before.
func awaitAuthorizer(t *testing.T, c *lab.Cluster, seed uint64) {
	name := fmt.Sprint("marker-", seed)
	for kind, namespace := range map[string]string{"Role": "default", "ClusterRole": ""} {
		const api = "rbac.authorization.k8s.io/v1 "
		verb := strings.ToLower(kind)
		must.Succeed(t, c.Client.Create(t.Context(), newObject(api+kind+" "+namespace+"/"+name, "", "rules: [{apiGroups: [''], resources: ["+name+"], verbs: ["+verb+"]}]")))
		must.Succeed(t, c.Client.Create(t.Context(), newObject(api+kind+"Binding "+namespace+"/"+name, "",
			"roleRef: {kind: "+kind+", name: "+name+"}", "subjects: [{kind: ServiceAccount, namespace: default, name: marker}]")))
		// It asks with no groups, which a random binding may have given every right.
		lab.Eventually(t, "the authorizer has seen the "+kind, func() error {
			review, err := c.Clientset.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:default:marker",
					ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "default", Verb: verb, Resource: name},
				},
			}, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				return errors.New("not yet")
			}
			return err
		})
	}
}
