package reconcile_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// commandsTellOfApps follows two Apps through diff, apply, status, history, the events and the metrics.
func commandsTellOfApps(s *scene) {
	app := func(name string) string { return document("App", name, "clusters: {}, path: "+name) }
	content := func(name, value string) gitserver.Files {
		return gitserver.Files{name + "/app.yaml": s.configMap(name, value)}
	}
	// says compares a command's output with each run of blanks as one space.
	says := func(code int, command string, parts ...string) string {
		s.Helper()
		words := strings.Fields(command)
		result := s.exclave(words[0], words[1:]...).Exits(s, code)
		s.expect(strings.Join(strings.Fields(result.Stdout+result.Stderr), " "), parts...)
		return result.Stdout
	}
	first := s.commit(s.fleet(specs{"a": "", "b": ""}, app("db"), app("web")), content("db", "1"), content("web", "1"))
	says(1, "status", "db a, b - False - NotApplied: it is in Git")
	says(1, "diff", "App db in a + create ConfigMap", "App web in b + create ConfigMap")
	says(0, "apply --app db", "a: Ready", "db: Ready", "(1 created)")
	s.expectValue(s.a, "web", absent)
	s.expectValue(s.a, "anchor", absent)
	says(0, "diff --app db", "no differences")
	says(0, "status --app db", "db a, b "+first[:18]+" True")
	says(1, "status", "web a, b - False")
	says(0, "apply", "web: Ready")
	says(0, "status", "web a, b "+first[:18]+" True")

	second := s.commit(content("db", "2"), gitserver.Files{"web/app.yaml": "kind: ["})
	says(1, "diff", "App db in a ~ update", "App web is not compared")
	says(1, "apply", "a: BuildFailed", "db: Ready", "web: BuildFailed", "web/app.yaml:1:")
	s.expectValue(s.b, "db", "2")
	s.expectValue(s.b, "web", "1")
	says(1, "status", "BuildFailed: App web", "web a, b "+first[:18]+" False")
	says(0, "status --app db --app manifests")
	says(0, "apply --app db")
	says(2, "status --app wbe", `did you mean "web"`)

	says(0, "history --cluster a", "a manifests "+first[:18], "a db "+second[:18], "a db "+first[:18])
	var histories []struct {
		Apps []struct {
			History []struct{ Commit, Outcome string }
		}
	}
	s.must(json.Unmarshal([]byte(says(0, "history --app db --cluster b -o json")), &histories))
	commit := func(revision string) string { return strings.TrimPrefix(revision, "main@sha1:") }
	s.must(equal(fmt.Sprint(histories), fmt.Sprintf("[{[{[{%s Ready} {%s Ready}]}]}]", commit(second), commit(first))))

	flux, metrics := s.receiver(), fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0])
	s.awaitHolder(s.a, s.reconcile("--events-addr", flux.URL, "--metrics-addr", metrics))
	third := s.commit(content("web", "3"))
	s.must(equal(s.next(flux, "exclave-a.web", "ReconciliationSucceeded").Metadata["exclave.dev/revision"], third))
	s.eventually("the App's metrics", func() error {
		return has(s.call("GET", "http://"+metrics+"/metrics", "", nil),
			`exclave_app_ready{app="web",cluster="a"} 1`, `exclave_app_object_changes_total{action="updated",app="web",cluster="a"} 1`)
	})
}
