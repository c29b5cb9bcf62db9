package render_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
)

// TestEdgeMirror applies the edge example, and asks kubectl what the till may do.
func TestEdgeMirror(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: append(lab.Named("store-lyon", "store-leeds"), lab.Spec{Name: "hq", Controllers: true})})
	hq, lyon, leeds := l.Cluster("hq"), l.Cluster("store-lyon"), l.Cluster("store-leeds")
	l.Exclave(t, "apply", filepath.Join(lab.Root(t), "examples", "edge"), "--wait=false",
		"--cluster", "hq", "--cluster", "store-lyon", "--cluster", "store-leeds").OK(t)

	canI := func(c *lab.Cluster, question, want string) {
		t.Helper()
		args := append([]string{"auth", "can-i", "--as=system:serviceaccount:checkout:till"}, strings.Fields(question)...)
		lab.Eventually(t, fmt.Sprintf("%s says %s to %s", c.Name, want, question), func() error {
			if result := c.Kubectl(t, args...); strings.TrimSpace(result.Stdout) != want {
				return errors.New(result.String())
			}
			return nil
		})
	}
	for _, c := range []*lab.Cluster{hq, lyon} {
		canI(c, "create configmaps -n checkout", "yes")
		canI(c, "list deployments -n checkout", "yes")
		canI(c, "delete configmaps -n checkout", "no")
		canI(c, "get secrets -n checkout", "no")
	}
	for _, outside := range []string{"list pods -n default", "list pods --all-namespaces", "get configmaps -n exclave-system"} {
		canI(hq, outside, "yes")
		canI(lyon, outside, "no")
	}

	canI(leeds, "list pods -n checkout", "no")
	if err := leeds.Client.Get(t.Context(), client.ObjectKey{Name: "checkout"}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
		t.Errorf("store-leeds has the namespace checkout, or did not answer: %v", err)
	}
}
