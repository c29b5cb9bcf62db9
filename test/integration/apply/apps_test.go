package apply_test

import (
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

func appsAreIsolated(s *scene) {
	moved := s.configMap("moved", "1")
	s.want(map[string][]string{"sick": {s.configMap("sick-old", "1"), moved}, "well": {s.configMap("well-old", "1")}})
	s.untilReady("sick", "well")

	since := time.Now()
	s.want(map[string][]string{"sick": {s.widget("unserved", "")}, "well": {moved}})
	s.untilSays("sick", "Widget isolated/unserved", "does not serve it")
	s.untilReady("well", "")
	s.check(s.value("well-old") == "" && s.value("sick-old") == "1", "only the App that is written is pruned")
	for _, r := range s.requests(since) {
		s.check(r.Name != "moved", "a move costs no request, as in "+r.String())
	}
}

func settingsAreByApp(s *scene) {
	ignoring := fleet.Drift{Ignore: []fleet.IgnoreRule{{Paths: []string{"/data/value"}}}}
	s.set("reports", apply.App{Drift: fleet.Drift{Mode: fleet.DriftReport}, Prune: object.PruneNever})
	s.set("ignores", apply.App{Drift: ignoring})
	manifests := map[string][]string{}
	apps := []string{"reports", "ignores", "paused", "repairs"}
	for _, app := range apps {
		manifests[app] = []string{s.configMap(app, "git"), s.configMap(app+"-old", "git")}
	}
	s.want(manifests)
	s.untilReady(apps...)

	s.set("paused", apply.App{Paused: true})
	for _, app := range apps {
		manifests[app] = manifests[app][:1]
		s.edit(s.configMap(app, ""), `{"data":{"value":"edited"}}`)
	}
	manifests["paused"] = append(manifests["paused"], s.configMap("paused-new", "git"))
	s.want(manifests)
	s.until("the last edit is repaired", func() bool { return s.value("repairs") == "git" })
	s.untilSays("reports", "Drifted:[ConfigMap settings/reports: changed")
	s.untilReady("ignores", "repairs")
	for name, want := range map[string]string{
		"reports": "edited", "ignores": "edited", "paused": "edited", "paused-new": "",
		"reports-old": "git", "ignores-old": "", "paused-old": "git", "repairs-old": "",
	} {
		s.check(s.value(name) == want, name+" is "+want)
	}

	s.set("paused", apply.App{})
	s.set("ignores", apply.App{})
	s.set("repairs", apply.App{Drift: ignoring})
	s.untilReady("paused", "ignores", "repairs")
	s.check(s.value("paused") == "git" && s.value("paused-new") == "git" && s.value("paused-old") == "", "an App that is resumed catches up")
	s.check(s.value("ignores") == "git", "a field that is no longer ignored is repaired")
	s.restart()
	since := time.Now()
	s.untilReady("paused", "ignores", "repairs")
	s.check(len(s.requests(since).Writes().Where(isReal)) == 0, "the hashes follow the rules")
}

func healthByCEL(s *scene) {
	check := fleet.HealthCheck{APIVersion: "cel.example.com/v1", Kind: "Widget", Current: "status.light == 'green'", Failed: "status.light == 'red'"}
	s.set("checked", apply.App{Checks: []fleet.HealthCheck{check}})
	s.set("unwaited", apply.App{Checks: []fleet.HealthCheck{check}, SkipHealth: true})
	widget := s.widget("checked", "size: 1")
	manifests := map[string][]string{"": {s.definition()}, "checked": {widget}, "unwaited": {s.widget("unwaited", "")}, "plain": {s.widget("plain", "")}}
	s.want(manifests)
	s.untilSays("checked", "Unhealthy:1", "has no answer", "Stalled:false")
	s.untilReady("", "unwaited", "plain")
	unhealthy := s.applier.Unhealthy()
	s.check(len(unhealthy) == 1 && unhealthy[0].App == "checked", "one App has an unhealthy object")

	s.setStatus(widget, "light: red, observedGeneration: 1")
	s.untilSays("checked", `"failed" is true`, "Stalled:true")
	s.setStatus(widget, "light: green")
	s.untilReady("checked")

	check.Current = "status.light == 'blue'"
	s.set("checked", apply.App{Checks: []fleet.HealthCheck{check}})
	s.pass()
	s.check(s.summaries["checked"].Unhealthy == 1, "a new check judges an object that has not changed")

	s.setStatus(widget, "light: blue")
	s.untilReady("checked")
	manifests["checked"] = []string{s.widget("checked", "size: 2")}
	s.want(manifests)
	s.untilSays("checked", "its status is of generation 1")
	differences, err := s.applier.Diff(s.Context())
	must.Succeed(s, err)
	s.check(len(differences) == 0, "all is written")
}
