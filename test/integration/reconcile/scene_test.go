// Package reconcile_test runs apply, diff, reconcile and status as a user would, against real API servers and a real Git server.
package reconcile_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const system = "exclave-system"

// scene is one scenario's use of a shared lab. Its name is its fleet's and its namespace's.
type scene struct {
	*testing.T
	lab     *lab.Lab
	git     *gitserver.Server
	name    string
	a, b, c *lab.Cluster
	// env adds to the environment of its reconcilers. Setenv would reach other scenarios too.
	env []string
	// shared adds to each cluster's hosting.namespaces.
	shared []string
}

type scenario struct {
	name string
	run  func(*scene)
}

// TestScenarios mostly waits for Leases and timeouts, so it runs four series side by side, each in a lab of its own.
// Other people's manifests come last, because they leave discovery broken.
func TestScenarios(t *testing.T) {
	series := [][]scenario{reconciling(), linking(), slices.Concat(operating(), lockedOut()), slices.Concat(rollingOut(), takingOver(), applying())}
	labs := lab.StartSeveral(t, len(series), lab.Options{Clusters: []lab.Spec{{Name: "a"}, {Name: "b"}, {Name: "c", Proxied: true}}})
	var running sync.WaitGroup
	for i, l := range labs {
		running.Go(func() {
			for _, scenario := range series[i] {
				t.Run(scenario.name, func(t *testing.T) { scenario.run(newScene(t, l, scenario.name)) })
			}
		})
	}
	running.Wait()
}

func newScene(t *testing.T, l *lab.Lab, name string) *scene {
	s := &scene{T: t, lab: l, name: name, a: l.Cluster("a"), b: l.Cluster("b"), c: l.Cluster("c")}
	t.Cleanup(s.forget)
	s.git = gitserver.Start(t, gitserver.Options{})
	for _, c := range l.Clusters {
		s.must(c.CreateNamespace(t.Context(), name))
	}
	return s
}

// forget leaves the clusters as Exclave has never seen them.
func (s *scene) forget() {
	if s.c != nil {
		s.c.Proxy.Resume()
	}
	ctx, all, now := context.Background(), metav1.ListOptions{}, metav1.DeleteOptions{}
	for _, c := range s.lab.Clusters {
		s.must(c.Clientset.CoreV1().ConfigMaps(system).DeleteCollection(ctx, now, all))
		s.must(c.Clientset.CoreV1().Secrets(system).DeleteCollection(ctx, now, all))
		s.must(c.Clientset.CoordinationV1().Leases(system).DeleteCollection(ctx, now, all))
		s.must(c.Clientset.CoreV1().Nodes().DeleteCollection(ctx, now, all))
		s.must(c.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().DeleteCollection(ctx, now, all))
		s.must(c.Clientset.AdmissionregistrationV1().ValidatingWebhookConfigurations().DeleteCollection(ctx, now, all))
		s.must(c.Clientset.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().DeleteCollection(ctx, now, all))
	}
}

func (s *scene) must(err error) {
	s.Helper()
	must.Succeed(s, err)
}

// specs gives each cluster's spec as the inside of a YAML flow mapping.
type specs map[string]string

// fleet declares clusters, each with the manifests in the folder of its name, and more documents.
func (s *scene) fleet(clusters specs, more ...string) gitserver.Files {
	files := gitserver.Files{}
	documents := []string{document("Fleet", s.name, "image: "+lab.ExclaveImage)}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		// Every cluster has the scenario's namespace, which its links use too.
		spec := fmt.Sprintf("manifests: [%s], hosting: {namespaces: [%s]}, %s", name, strings.Join(append(s.shared, s.name), ", "), clusters[name])
		documents = append(documents, document("Cluster", name, spec))
		files[name+"/anchor.yaml"] = s.configMap("anchor", "here")
	}
	files["clusters/fleet.yaml"] = strings.Join(append(documents, more...), "---\n")
	return files
}

func document(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: exclave.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func (s *scene) configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {value: %q}\n", name, s.name, value)
}

// configMaps is a file of count ConfigMaps, named from prefix-first on.
func (s *scene) configMaps(prefix string, first, count int, value string) string {
	documents := make([]string, count)
	for i := range documents {
		documents[i] = s.configMap(fmt.Sprintf("%s-%d", prefix, first+i), value)
	}
	return strings.Join(documents, "---\n")
}

func (s *scene) deployment(spec string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  %s
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1", resources: {requests: {cpu: 1000m}}}]}
`, s.name, spec)
}

func (s *scene) file(text string) string {
	path := filepath.Join(s.TempDir(), "file.yaml")
	s.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// commit pushes several sets of files as one commit, and returns its revision.
func (s *scene) commit(sets ...gitserver.Files) string {
	s.Helper()
	return "main@sha1:" + s.git.Commit(s, merged(sets...))
}

func merged(sets ...gitserver.Files) gitserver.Files {
	all := gitserver.Files{}
	for _, files := range sets {
		maps.Copy(all, files)
	}
	return all
}

func (s *scene) exclave(command string, flags ...string) lab.Result {
	s.Helper()
	return s.lab.Exclave(s, append([]string{command, s.git.URL}, flags...)...)
}

func (s *scene) reconcile(flags ...string) *lab.Process {
	cmd := s.lab.ExclaveCommand(append([]string{"reconcile", s.git.URL, "--interval=200ms", "--lease-duration=4s"}, flags...)...)
	cmd.Env = append(cmd.Env, s.env...)
	return lab.Background(s, cmd)
}

func (s *scene) eventually(what string, check func() error) {
	s.Helper()
	lab.Eventually(s, what, check)
}

// get returns nil when there is no such ConfigMap.
func (s *scene) get(c *lab.Cluster, name string) *corev1.ConfigMap {
	s.Helper()
	object, err := c.Clientset.CoreV1().ConfigMaps(s.name).Get(s.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	return object
}

// absent is the value of a ConfigMap that does not exist.
const absent = "(absent)"

func (s *scene) value(c *lab.Cluster, name string) string {
	s.Helper()
	if object := s.get(c, name); object != nil {
		return object.Data["value"]
	}
	return absent
}

func (s *scene) awaitValue(c *lab.Cluster, name, want string) {
	s.Helper()
	s.eventually(name+" in "+c.Name, func() error { return equal(s.value(c, name), want) })
}

func (s *scene) expectValue(c *lab.Cluster, name, want string) {
	s.Helper()
	if err := equal(s.value(c, name), want); err != nil {
		s.Fatalf("%s in %s: %v", name, c.Name, err)
	}
}

func (s *scene) count(c *lab.Cluster, prefix string) int {
	s.Helper()
	list, err := c.Clientset.CoreV1().ConfigMaps(s.name).List(s.Context(), metav1.ListOptions{})
	s.must(err)
	return len(slices.DeleteFunc(list.Items, func(m corev1.ConfigMap) bool { return !strings.HasPrefix(m.Name, prefix) }))
}

func (s *scene) patch(c *lab.Cluster, manager, name, patch string) {
	s.Helper()
	_, err := c.Clientset.CoreV1().ConfigMaps(s.name).Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: manager})
	s.must(err)
}

func (s *scene) delete(c *lab.Cluster, name string) {
	s.Helper()
	s.must(c.Clientset.CoreV1().ConfigMaps(s.name).Delete(s.Context(), name, metav1.DeleteOptions{}))
}

// stored is the part of a cluster's state that scenarios wait on.
type stored struct {
	Revision string
	Status   struct {
		Reason, Message, Behind, Notice   string
		CutOff                            bool
		Drifted, Contested, Held, Leaving struct{ Count int }
	}
}

func (s *scene) stored(c *lab.Cluster) (state stored) {
	s.Helper()
	if head, err := c.Clientset.CoreV1().ConfigMaps(system).Get(s.Context(), "exclave-state", metav1.GetOptions{}); err == nil {
		_ = json.Unmarshal([]byte(head.Data["state.json"]), &state)
	}
	return state
}

func (s *scene) awaitState(c *lab.Cluster, what string, holds func(stored) bool) {
	s.Helper()
	s.eventually(c.Name+" "+what, func() error {
		if state := s.stored(c); !holds(state) {
			return fmt.Errorf("its state is %+v", state)
		}
		return nil
	})
}

func (s *scene) awaitReason(c *lab.Cluster, revision, reason string) {
	s.Helper()
	s.awaitState(c, "is "+reason+" on "+revision, func(state stored) bool { return state.Revision == revision && state.Status.Reason == reason })
}

func (s *scene) awaitReady(revision string, clusters ...*lab.Cluster) {
	s.Helper()
	for _, c := range clusters {
		s.awaitReason(c, revision, "Ready")
	}
}

func (s *scene) holder(c *lab.Cluster) string {
	lease, err := c.Clientset.CoordinationV1().Leases(system).Get(s.Context(), "exclave-reconciler", metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

func (s *scene) awaitHolder(c *lab.Cluster, p *lab.Process) {
	s.Helper()
	s.eventually("the Lease of "+c.Name, func() error { return has(s.holder(c), fmt.Sprintf("_%d_", p.PID())) })
}

// rest waits for two renewals of the Lease, which shows that the reconciler
// lives and is audited, and returns all else that it asked for meanwhile.
func (s *scene) rest(c *lab.Cluster, since time.Time) lab.Requests {
	s.Helper()
	now := time.Now()
	s.eventually("renewals of the Lease", func() error { return equal(min(2, len(c.Audit(s, now).To("leases").Writes())), 2) })
	return c.Audit(s, since).By(lab.ExclaveUser).Where(func(r lab.Request) bool { return r.Resource != "leases" && r.Verb != "watch" })
}

// userWrites picks the writes to the scenario's own objects.
func (s *scene) userWrites(requests lab.Requests) lab.Requests {
	return requests.Writes().Where(func(r lab.Request) bool { return r.Namespace == s.name && !r.DryRun })
}

func (s *scene) expect(text string, parts ...string) {
	s.Helper()
	if err := has(text, parts...); err != nil {
		s.Error(err)
	}
}

func has(text string, parts ...string) error {
	var missing []error
	for _, part := range parts {
		if !strings.Contains(text, part) {
			missing = append(missing, fmt.Errorf("%q is not in:\n%s", part, text))
		}
	}
	return errors.Join(missing...)
}

func equal[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

func nameIs(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0", TimeoutSeconds: new(int64(120))}
}
