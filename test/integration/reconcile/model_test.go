package reconcile_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/secrets"
)

// model is a status.Model in the test's own process, so that all it holds can be searched, and not only what a view prints.
type model struct {
	*scene
	status.Model
	// said is everything that it has answered, as JSON.
	said strings.Builder
}

type deaf struct{}

func (deaf) Event(notify.Event)             {}
func (deaf) Changed(string, []apply.Change) {}
func (deaf) Progress(string, string)        {}

func (s *scene) startModel(kubeconfig string) *model {
	from, err := source.Open(s.git.URL, source.Options{})
	s.must(err)
	reconciler := reconcile.New(reconcile.Options{
		Source: from, Path: "clusters", Builder: build.New(build.Limits{}), Dialer: kube.Dialer{Kubeconfig: kubeconfig},
		Interval: 200 * time.Millisecond, Timeout: time.Minute, Log: slog.New(slog.DiscardHandler), Observer: deaf{},
	})
	live := status.NewLive(reconciler)
	ctx, stop := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { reconciler.FollowSource(ctx) })
	running.Go(func() { live.Run(ctx) })
	s.Cleanup(func() { stop(); running.Wait() })
	return &model{scene: s, Model: live}
}

// reader returns a kubeconfig for cluster a, as an account with some verbs on some resources, and the account's user name.
func (s *scene) reader(name, verbs, resources string) (kubeconfig, user string) {
	role := s.name + "-" + name
	s.a.Apply(s, fmt.Sprintf("---\n"+`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, rules: [{apiGroups: ["*"], verbs: [%s], resources: [%s]}]}`,
		role, verbs, resources))
	kubeconfig = filepath.Join(s.TempDir(), "config")
	s.must(lab.WriteKubeconfig(kubeconfig, map[string]*rest.Config{"a": s.account(s.a, name, role)}))
	return kubeconfig, "system:serviceaccount:" + s.name + ":" + name
}

// await waits until an answer, as JSON, has some parts. A failure ends nothing, so that one run shows them all.
func (m *model) await(what string, answer func(*status.Fleet) any, parts ...string) {
	m.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), lab.Patience(m))
	defer cancel()
	for {
		fleet, changed := m.Snapshot()
		text, err := json.Marshal(answer(fleet))
		m.must(err)
		whole, err := json.Marshal(fleet)
		m.must(err)
		m.said.Write(append(text, whole...))
		missing := has(strings.ReplaceAll(string(text), `\"`, `'`), parts...)
		if missing == nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			m.Errorf("%s: %v", what, missing)
			return
		}
	}
}

func whole(f *status.Fleet) any { return f }

func cluster(name string) func(*status.Fleet) any {
	return func(f *status.Fleet) any { return f.Cluster(name) }
}

func appIn(cluster, app string) func(*status.Fleet) any {
	return func(f *status.Fleet) any {
		if c := f.Cluster(cluster); c != nil {
			return c.App(app)
		}
		return nil
	}
}

func (m *model) objects(cluster, app string) func(*status.Fleet) any {
	return func(*status.Fleet) any { objects, _ := m.Objects(m.Context(), cluster, app); return objects }
}

func (m *model) workload(*status.Fleet) any {
	workload, _ := m.Workload(m.Context(), "a", "b")
	return workload
}

func (s *scene) expectOnlyReads(user string, since time.Time) {
	s.Helper()
	all := s.a.Audit(s, since).By(user)
	if others := all.Where(func(r lab.Request) bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }); len(all) == 0 || len(others) > 0 {
		s.Errorf("of %d requests by %s, these do more than read: %s", len(all), user, others)
	}
}

func (s *scene) app(name, rest string) string {
	return document("App", name, fmt.Sprintf("clusters: {names: [a]}, path: %s, namespace: %s, %s", name, s.name, rest))
}

// modelShowsDetails reads as an account that may do anything, and as two that may do little.
func modelShowsDetails(s *scene) {
	began := time.Now()
	web := strings.Replace(s.deployment(""), `image: "web:1"`, `image: "web:1", ports: [{containerPort: 80}], env: [{name: URL, value: "db://${PASSWORD}@host"}]`, 1)
	// No agent serves the webhook, so it must stay deleted once the scenario makes a pod.
	s.commit(s.fleet(specs{"a": "drift: {mode: Report}", "b": "delivery: Pull"}, peering(""), policy("namespaces: ["+s.name+"]"),
		s.app("db", "variablesFiles: [vars.env], drift: {mode: Report}"), s.app("after", "dependsOn: [db]"),
		s.app("chart", "valuesFiles: [values.yaml], drift: {mode: Report}"),
	), gitserver.Files{
		"vars.env": secrets.Text(s, "vars.env"), "values.yaml": secrets.Text(s, "values.yaml"), "db/secret.yaml": secrets.Text(s, "secret.yaml"),
		"db/web.yaml": web, "db/maps.yaml": s.configMap("loud", "${PASSWORD^^}") + "---\n" + s.configMap("plain", "1") + "---\n" + s.configMap("gone", "1"),
		"after/after.yaml": s.configMap("after", "1"), "chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/a.yaml": s.configMap("charted", "{{ b64enc .Values.password }}"),
	})
	anything, admin := s.reader("admin", `"*"`, `"*"`)
	viewing, viewer := s.reader("viewer", "get,list,watch", "configmaps,leases,nodes,pods")
	getting, _ := s.reader("getter", "get", "configmaps")
	m, view, get := s.startModel(anything), s.startModel(viewing), s.startModel(getting)
	m.await("a cluster that is new", cluster("a"), `"reason":"NotApplied"`)
	s.reconcile("--sops-age-key-file=" + secrets.KeyFile(s, "a"))

	m.await("what an App waits for", appIn("a", "after"), `waits for db, which is Progressing"`, `"dependsOn":["db"]`, `"from":"after"`)
	m.await("its objects", m.objects("a", "db"), `"name":"web","health":"Progressing"`, `"name":"plain","health":"Healthy"}`, `"name":"db","health":"Healthy"}`)
	m.await("its history", func(*status.Fleet) any { return m.History("a", "db") }, `"commit":"`+s.git.Head(s), `"outcome":"Progressing"`)
	m.await("a chart", appIn("a", "chart"), `"reason":"Ready"`)

	s.patch(s.a, "kubectl-edit", "plain", `{"data":{"value":"2","added":"x","copied":"canary7f3a-first"}}`)
	s.patch(s.a, "kubectl-edit", "loud", `{"data":{"value":"canary7f3a-by-hand"}}`)
	s.patch(s.a, "some-controller", "charted", `{"data":{"value":"drifted"}}`)
	s.delete(s.a, "gone")
	for _, command := range [][]string{
		{"set", "image", "deployment/web", "web=web:2"}, {"set", "env", "deployment/web", "URL=canary7f3a-other"},
		{"patch", "secret", "db", "-p", `{"stringData":{"password":"canary7f3a-patched"}}`},
		{"patch", "deployment", "web", "--subresource=status", "-p", `{"status":{"observedGeneration":3,"conditions":[{"type":"ReplicaFailure","status":"True","message":"no canary7f3a"}]}}`},
	} {
		s.a.Kubectl(s, append([]string{"-n", s.name}, command...)...).OK(s)
	}
	m.await("drift, field by field", m.objects("a", "db"),
		`"fields":[{"path":"data.added","from":"x"},{"path":"data.copied","from":"***"},{"path":"data.value","from":"2","to":"1"}],"changedBy":"kubectl-edit"`,
		`"fields":[{"path":"spec.template.spec.containers[name=web].env[name=URL].value","from":"***","to":"***"},`+
			`{"path":"spec.template.spec.containers[name=web].image","from":"web:2","to":"web:1"}]`,
		`"name":"loud","health":"Healthy","drifted":true,"fields":[{"path":"data.value","from":"***","to":"***"}]`,
		`{"path":"data.password","from":"***"`, `"name":"gone","health":"Missing"`, "its pods cannot be created; the rest is withheld")
	m.await("drift from a chart's values", m.objects("a", "chart"), `"fields":[{"path":"data.value","from":"***","to":"***"}],"changedBy":"some-controller"`)
	s.patch(s.a, "kubectl-edit", "plain", `{"data":{"value":"1","added":null,"copied":null}}`)
	m.await("drift that is undone", m.objects("a", "db"), `"name":"plain","health":"Healthy"}`)

	s.hostQuotesSecret()
	m.await("a link's pods", m.workload, `"name":"exclave-b"`, `"name":"work","state":"Waiting"`, `"message":"b refuses ***"`)
	m.await("a link's report", whole, `"message":"its agent says so"`, `"via":"a"`)
	m.await("a Pull cluster's objects", m.objects("b", "manifests"), "name it with --cluster")

	view.await("a viewer's cluster", cluster("a"), `"holder":"`, `"name":"after"`, `"object":"ConfigMap `+s.name+`/loud"`)
	view.await("a viewer's objects", view.objects("a", "db"), "you need the right to list Secrets in exclave-system")
	view.await("a viewer's pods", view.workload, `"name":"work"`, "the message is on the pod")
	get.await("pods without the right", get.workload, "you need the right to list Pods")
	get.await("what is left without list and watch", whole, `waits for db`, "the right to get Leases", "the right to list Nodes")
	secrets.CheckHidden(s, "the model", m.said.String()+view.said.String())

	// However many ask, what is being watched costs nothing more.
	asked := time.Now()
	var browsers sync.WaitGroup
	for range 100 {
		browsers.Go(func() { m.objects("a", "db")(nil); m.workload(nil) })
	}
	browsers.Wait()
	if again := s.a.Audit(s, asked).By(admin).To("deployments", "pods"); len(again) > 0 {
		s.Errorf("a hundred callers made requests: %s", again)
	}
	s.expectOnlyReads(admin, began)
	s.expectOnlyReads(viewer, began)
	s.removePod(s.a, s.name)
}

// hostQuotesSecret stands in for an agent, whose host has refused a pod in words that hold a decrypted value.
func (s *scene) hostQuotesSecret() {
	const message = "b refuses canary7f3a-first"
	s.awaitExists(s.a, true, "node", "exclave-b")
	s.pod(s.a, s.name, "", "exclave-b")
	s.a.Kubectl(s, "-n", s.name, "patch", "pod", "work", "--subresource=status", "-p", `{"status":{"reason":"Refused","message":"`+message+`"}}`).OK(s)
	id := contract.LinkID("a", "b")
	report, err := json.Marshal(contract.LinkStatus{Message: "its agent says so"})
	s.must(err)
	_, err = s.a.Clientset.CoreV1().ConfigMaps(system).Create(s.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: contract.LinkStatusName(id), Labels: map[string]string{contract.LinkLabel: id}},
		Data:       map[string]string{contract.LinkStatusKey: string(report)},
	}, metav1.CreateOptions{})
	s.must(err)
}

// modelOutlastsOutages cuts a cluster off before the model starts and after, and breaks Git.
func modelOutlastsOutages(s *scene) {
	everywhere := document("App", "web", "clusters: {}, path: web")
	first := s.commit(s.fleet(specs{"a": "", "c": "wave: 1"}, everywhere), gitserver.Files{"web/web.yaml": s.configMap("web", "1")})
	reconciler := s.reconcile("--ui-addr=127.0.0.1:0")
	s.awaitValue(s.c, "web", "1")
	s.eventually("the reconciler's page", func() error {
		return has(s.page(reconciler, "/clusters/c"), "web", fmt.Sprintf("_%d_", reconciler.PID()))
	})

	s.c.Proxy.Stall()
	m := s.startModel(s.lab.Kubeconfig)
	m.await("the cluster that answers", appIn("a", "web"), `"reason":"Ready"`)
	m.await("the one that hangs", cluster("c"), `"loading":true`, `"wave":1`, `"name":"web"`)
	s.c.Proxy.Resume()
	m.await("its first answer", appIn("c", "web"), `"reason":"Ready"`)

	s.c.Proxy.Stall()
	second := s.commit(gitserver.Files{"web/web.yaml": s.configMap("web", "2")})
	m.await("a commit beside a cut", appIn("a", "web"), `"revision":"`+second, `"reason":"Ready"`)
	s.git.Commit(s, gitserver.Files{"clusters/bad.yaml": document("App", "bad", `clusters: {}, from: {git: "https://user:canary7f3a@127.0.0.1/x"}, paht: x`)})
	m.await("a commit that does not validate", whole, "does not validate", `"mistakes":["clusters/bad.yaml:4`, `"validRevision":"`+second)
	s.git.Stop()
	m.await("Git is down", whole, "Git cannot be read", `"name":"web"`)
	s.startModel(s.lab.Kubeconfig).await("a start without Git", appIn("a", "web"), `"revision":"`+second)
	m.await("a silent cut", cluster("c"), `"reason":"Unreachable"`, `"lastSeen":"`, `"name":"web","revision":"`+first)
	m.await("its objects", m.objects("c", "web"), "c cannot be read")
	s.c.Proxy.Resume()
	m.await("its return", m.objects("c", "web"), `"name":"web","health":"Healthy"`)
	secrets.CheckHidden(s, "the model", m.said.String())
}

// page gets a view from a process that has printed its page's URL.
func (s *scene) page(from *lab.Process, path string) string {
	address, err := url.Parse(regexp.MustCompile(`http://\S+token=\w+`).FindString(from.Log()))
	s.must(err)
	address.Path = path
	response, err := http.Get(address.String())
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return string(body)
}
