// Package apply_test drives the applier against a real API server. No controller runs
// there, so each test says when a Job ends and what an object's status is.
package apply_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/linkrules"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/podtest"
)

func TestApps(t *testing.T) {
	cluster := lab.Start(t, lab.Options{Clusters: lab.Named("a"), NoBinary: true}).Cluster("a")
	subtests := map[string]func(*testing.T){}
	for name, run := range map[string]func(*scene){
		"isolated": appsAreIsolated, "settings": settingsAreByApp, "cel": healthByCEL,
		"account": accountLimitsWrites, "hidden": accountLimitsReads, "namespace": namespaceIsCreated,
		"hooks": hooksRunInOrder, "failed-hook": failedHookStopsLaterSteps, "waves": wavesHoldWithoutHealth, "resumed": hookIsResumed,
		"quick-hooks": hooksFailDuringAPass,
	} {
		subtests[name] = func(t *testing.T) {
			s := &scene{T: t, cluster: cluster, name: name, follow: true, apps: map[string]apply.App{"": {}}}
			must.Succeed(t, cluster.CreateNamespace(t.Context(), name))
			run(s)
		}
	}
	lab.Together(t, subtests)
}

// scene stands in for a reconciler. Its name is that of its fleet and its namespace.
type scene struct {
	*testing.T
	cluster *lab.Cluster
	name    string
	follow  bool

	applier   *apply.Applier
	apps      map[string]apply.App
	inventory object.Inventory
	// checkpointed is the inventory as the last checkpoint stored it.
	checkpointed object.Inventory
	// midPass, if set, is called once, at the next checkpoint.
	midPass   func()
	summaries map[string]apply.Summary
	pruned    []*apply.PruneResult
}

// restart hands the inventory to a new applier.
func (s *scene) restart() {
	if s.applier != nil {
		s.applier.Close()
	}
	c, err := kube.New(s.cluster.ExclaveConfig)
	must.Succeed(s, err)
	s.Cleanup(c.Close)
	s.applier = apply.New(s.Context(), c, apply.Options{
		Fleet: s.name, Rules: linkrules.Rules{}, Follow: s.follow,
		Checkpoint: func(_ context.Context, hashes object.Hashes) error {
			s.inventory = s.inventory.WithHashes(hashes)
			s.checkpointed = s.inventory
			if act := s.midPass; act != nil {
				s.midPass = nil
				act()
			}
			return nil
		},
	})
	s.Cleanup(s.applier.Close)
	s.applier.Want(s.inventory, s.apps)
}

// want takes each App's objects as YAML.
func (s *scene) want(manifests map[string][]string) {
	var objects []object.Object
	for app, texts := range manifests {
		if _, set := s.apps[app]; !set {
			s.apps[app] = apply.App{}
		}
		for _, text := range texts {
			u := s.parse(text)
			u.SetLabels(map[string]string{contract.FleetLabel: s.name})
			encoded, err := u.MarshalJSON()
			must.Succeed(s, err)
			objects = append(objects, object.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), App: app, JSON: encoded})
		}
	}
	s.inventory = s.inventory.Advance(time.Now().String(), objects)
	if s.applier == nil {
		s.restart()
	}
	s.applier.Want(s.inventory, s.apps)
}

func (s *scene) set(name string, app apply.App) {
	s.apps[name] = app
	if s.applier != nil {
		s.applier.Want(s.inventory, s.apps)
	}
}

func (s *scene) pass() {
	result := s.applier.Converge(s.Context())
	s.inventory = s.inventory.WithHashes(result.Hashes)
	s.pruned = s.applier.Prune(s.Context(), s.inventory, false)
	s.inventory.Leftovers = nil
	for _, r := range s.pruned {
		if r.State != apply.Gone && r.State != apply.Released {
			s.inventory.Leftovers = append(s.inventory.Leftovers, r.Leftover)
		}
	}
	if s.applier.OwesPass() {
		hooks := s.applier.Converge(s.Context())
		s.inventory = s.inventory.WithHashes(hooks.Hashes)
	}
	s.summaries = s.applier.Summaries()
}

// until makes a pass only when the applier asks for one, so that a wake-up that it misses fails the test.
func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	deadline := time.Now().Add(lab.Patience(s))
	for s.pass(); !holds(); s.pass() {
		wakes := []time.Time{deadline}
		for _, summary := range s.summaries {
			wakes = append(wakes, summary.NextPass)
		}
		for _, r := range s.pruned {
			wakes = append(wakes, r.NextLook)
		}
		select {
		case <-s.applier.Changed():
		case <-time.After(time.Until(slices.MinFunc(slices.DeleteFunc(wakes, time.Time.IsZero), time.Time.Compare))):
		}
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain until %s: %+v", what, s.summaries)
		}
	}
}

func (s *scene) untilReady(apps ...string) {
	s.Helper()
	s.until(fmt.Sprint(apps, " are ready"), func() bool {
		return !slices.ContainsFunc(apps, func(app string) bool {
			summary := s.summaries[app]
			return summary.Unwritten+summary.Unhealthy+len(summary.Failed)+len(summary.Drifted) > 0
		})
	})
}

// untilSays waits until an App's summary has all of these words.
func (s *scene) untilSays(app string, words ...string) {
	s.Helper()
	s.until(fmt.Sprintf("%s says %q", app, words), func() bool {
		summary := fmt.Sprintf("%+v", s.summaries[app])
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(summary, word) })
	})
}

func (s *scene) check(holds bool, what string) {
	s.Helper()
	if !holds {
		s.Fatalf("it is not true that %s: %+v", what, s.summaries)
	}
}

func (s *scene) parse(text string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	must.Succeed(s, yaml.Unmarshal([]byte(text), u))
	return u
}

// live returns nil when the object that a manifest names is not there.
func (s *scene) live(manifest string) *unstructured.Unstructured {
	u := s.parse(manifest)
	err := s.cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(u), u)
	if apierrors.IsNotFound(err) {
		return nil
	}
	must.Succeed(s, err)
	return u
}

// value is "" for a ConfigMap that is not there.
func (s *scene) value(name string) string {
	live := s.live(s.configMap(name, ""))
	if live == nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(live.Object, "data", "value")
	return value
}

func (s *scene) edit(manifest, patch string) {
	must.Succeed(s, s.cluster.Client.Patch(s.Context(), s.parse(manifest), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *scene) setStatus(manifest, status string) {
	patch, err := yaml.YAMLToJSON([]byte("status: {" + status + "}"))
	must.Succeed(s, err)
	must.Succeed(s, s.cluster.Client.Status().Patch(s.Context(), s.parse(manifest), client.RawPatch(types.MergePatchType, patch)))
}

func (s *scene) succeed(job string) {
	now := metav1.Now().UTC().Format(time.RFC3339)
	s.setStatus(job, fmt.Sprintf("startTime: %q, completionTime: %[1]q, succeeded: 1, conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]", now))
}

func (s *scene) fail(job string) {
	s.setStatus(job, fmt.Sprintf("startTime: %q, failed: 1, conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True', message: no such table}]",
		metav1.Now().UTC().Format(time.RFC3339)))
}

// requests lists what Exclave has asked about the scene's namespace.
func (s *scene) requests(since time.Time) lab.Requests {
	return s.cluster.Audit(s, since).Where(func(r lab.Request) bool { return r.Namespace == s.name })
}

// firstWrite is when Exclave first wrote or deleted an object.
func (s *scene) firstWrite(since time.Time, name string) time.Time {
	s.Helper()
	var writes lab.Requests
	lab.Eventually(s, "the audit log has the write", func() error {
		writes = s.requests(since).Writes().Where(func(r lab.Request) bool { return r.Name == name })
		return podtest.Want(len(writes) > 0, "%s is not written", name)
	})
	return writes[0].Time
}

// manifest spells an annotation that begins with @ as one of Argo CD's.
func (s *scene) manifest(apiVersion, kind, name, body string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %s, annotations: {%s}}\n%s\n",
		apiVersion, kind, name, s.name, strings.ReplaceAll(strings.Join(annotations, ", "), "@", "argocd.argoproj.io/"), body)
}

func (s *scene) configMap(name, value string, annotations ...string) string {
	return s.manifest("v1", "ConfigMap", name, fmt.Sprintf("data: {value: %q}", value), annotations...)
}

func (s *scene) job(name string, annotations ...string) string {
	return s.manifest("batch/v1", "Job", name, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}", annotations...)
}

func (s *scene) role(name, rules string) string {
	return s.manifest("rbac.authorization.k8s.io/v1", "Role", name, "rules: ["+rules+"]")
}

func (s *scene) binding(role, account string) string {
	return s.manifest("rbac.authorization.k8s.io/v1", "RoleBinding", role, fmt.Sprintf(
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %s}\nsubjects: [{kind: ServiceAccount, name: %s, namespace: %s}]", role, account, s.name))
}

// definition is that of the kind Widget, in a group of the scene's own.
func (s *scene) definition() string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s.example.com}
spec:
  group: %[1]s.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, s.name)
}

func (s *scene) widget(name, spec string, annotations ...string) string {
	return s.manifest(s.name+".example.com/v1", "Widget", name, "spec: {"+spec+"}", annotations...)
}
