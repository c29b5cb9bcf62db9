// Package render_test checks what is rendered against real API servers: the
// rights that it grants and withholds, and both forms of admission.
package render_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

var update = flag.Bool("update", false, "rewrite pkg/render/builtin from the lab's API server")

// TestBuiltinTablesAreCurrent is also the generator of those tables.
func TestBuiltinTablesAreCurrent(t *testing.T) {
	c := lab.Start(t, lab.Options{Clusters: []lab.Spec{{Name: "fresh", Controllers: true}}, NoBinary: true}).Cluster("fresh")
	dir := filepath.Join(lab.Root(t), "pkg", "render", "builtin")

	version, err := c.Clientset.Discovery().ServerVersion()
	must.Succeed(t, err)
	release := version.Major + "." + version.Minor + "\n"
	if from, _ := os.ReadFile(filepath.Join(dir, "VERSION")); !*update && string(from) != release {
		lab.Missing(t, "the tables are of Kubernetes "+string(bytes.TrimSpace(from))+", and the lab runs "+strings.TrimSpace(release))
	}

	for name, want := range map[string]string{"VERSION": release, "resources.json": resourceTable(t, c), "clusterroles.json": roleTable(t, c)} {
		if *update {
			must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(want), 0o644))
		}
		got, err := os.ReadFile(filepath.Join(dir, name))
		must.Succeed(t, err)
		if diff := gocmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is stale; run go generate ./pkg/render/builtin (-server +file):\n%s", name, diff)
		}
	}
}

func resourceTable(t *testing.T, c *lab.Cluster) string {
	type row struct {
		Group      string `json:"group"`
		Resource   string `json:"resource"`
		Kind       string `json:"kind,omitempty"`
		Namespaced bool   `json:"namespaced,omitempty"`
	}
	_, lists, err := c.Clientset.Discovery().ServerGroupsAndResources()
	must.Succeed(t, err)
	var rows []row
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		must.Succeed(t, err)
		if strings.Contains(version.Version, "beta") || strings.Contains(version.Version, "alpha") {
			continue
		}
		for _, resource := range list.APIResources {
			if strings.Contains(resource.Name, "/") {
				resource.Kind = ""
			}
			rows = append(rows, row{version.Group, resource.Name, resource.Kind, resource.Namespaced})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource)) })
	return table(t, slices.Compact(rows))
}

// roleTable keeps an aggregated role's selectors and not its rules, because a
// repository may add to it. It waits to see that those selectors explain what
// the controller manager fills in.
func roleTable(t *testing.T, c *lab.Cluster) string {
	var roles []rbacv1.ClusterRole
	lab.Eventually(t, "view, edit and admin are the sums of their parts", func() error {
		list, err := c.Clientset.RbacV1().ClusterRoles().List(t.Context(), metav1.ListOptions{LabelSelector: "kubernetes.io/bootstrapping=rbac-defaults"})
		if err != nil {
			return err
		}
		roles = list.Items
		rules := map[string][]rbacv1.PolicyRule{}
		for _, role := range roles {
			rules[role.Name] = role.Rules
		}
		var parts []rbacv1.PolicyRule
		for _, name := range []string{"view", "edit", "admin"} {
			parts = append(parts, rules["system:aggregate-to-"+name]...)
			all, _ := validation.Covers(rules[name], parts)
			noMore, _ := validation.Covers(parts, rules[name])
			if len(parts) == 0 || !all || !noMore {
				return errors.New(name + " is not")
			}
		}
		return nil
	})
	for i, role := range roles {
		delete(role.Labels, "kubernetes.io/bootstrapping")
		roles[i].ObjectMeta = metav1.ObjectMeta{Name: role.Name, Labels: role.Labels}
		if role.AggregationRule != nil {
			roles[i].Rules = nil
		}
	}
	return table(t, roles)
}

// table encodes a JSON array with one row on each line.
func table[T any](t *testing.T, rows []T) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		line, err := json.Marshal(row)
		must.Succeed(t, err)
		lines[i] = string(line)
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]\n"
}
