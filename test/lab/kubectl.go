package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/must"
)

// Kubectl runs kubectl as the test's administrator.
func (c *Cluster) Kubectl(t testing.TB, args ...string) Result {
	t.Helper()
	if slices.Contains(args, "delete") && !slices.Contains(args, "--wait=false") && !slices.Contains(args, "can-i") {
		t.Fatalf("kubectl %q can wait for ever: use Cluster.Delete, or add --wait=false", args)
	}
	return Run(t, c.Command(Tool(t, "kubectl"), c.kubectlArgs(args...)...))
}

// Apply applies YAML documents as the test's administrator, server-side.
func (c *Cluster) Apply(t testing.TB, documents string) {
	t.Helper()
	c.Kubectl(t, "apply", "--server-side", "--force-conflicts", "--validate=false", "--filename", Manifest(t, documents)).OK(t)
}

// Delete runs kubectl delete, and waits until the objects are gone or replaced.
// kubectl's own wait never ends if a new object takes the name just before it starts
// to watch, as a StatefulSet's pod can.
func (c *Cluster) Delete(t testing.TB, namespace string, args ...string) {
	t.Helper()
	deleted := c.Kubectl(t, append([]string{"delete", "--namespace=" + namespace, "--wait=false", "--output=name"}, args...)...).OK(t)
	for line := range strings.Lines(deleted) {
		resource, name, isObject := strings.Cut(strings.TrimSpace(line), "/")
		if !isObject { // "No resources found"
			continue
		}
		kind, err := c.Client.RESTMapper().KindFor(schema.ParseGroupResource(resource).WithVersion(""))
		must.Succeed(t, err)
		Eventually(t, fmt.Sprintf("%s/%s to leave %s", resource, name, c.Name), func() error {
			var object metav1.PartialObjectMetadata
			object.SetGroupVersionKind(kind)
			if err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &object); err != nil || object.DeletionTimestamp == nil {
				return client.IgnoreNotFound(err)
			}
			return fmt.Errorf("it is still terminating, with the finalizers %q", object.Finalizers)
		})
	}
}

// Manifest writes YAML documents to a file for kubectl, and returns its path.
func Manifest(t testing.TB, documents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	// Older kubectls take a file that starts with a brace for JSON.
	must.Succeed(t, os.WriteFile(path, []byte("---\n"+documents), 0o600))
	return path
}

func (c *Cluster) kubectlArgs(args ...string) []string {
	return append([]string{"--kubeconfig=" + filepath.Join(c.dir, "kubeconfig")}, args...)
}
