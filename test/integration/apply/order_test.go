package apply_test

import (
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/test/must"
)

func hooksRunInOrder(s *scene) {
	content := func(version string, more ...string) map[string][]string {
		return map[string][]string{"shop": append(more,
			s.job("migrate", "@hook: PreSync", "stamp: "+version), s.configMap("web", version),
			s.job("smoke", "@hook: PostSync", "@hook-delete-policy: HookSucceeded", "stamp: "+version),
		)}
	}
	migrate, smoke := s.job("migrate"), s.job("smoke")
	s.want(content("v1", s.definition(), s.configMap("old", "v1")))
	s.untilSays("shop", "ConfigMap hooks/web: it waits for the hook Job hooks/migrate: it has not finished")
	s.check(s.live(s.definition()) != nil && s.value("web") == "", "only the definition and the first hook are written")
	first := s.live(migrate).GetUID()

	s.succeed(migrate)
	s.until("the last hook starts", func() bool { return s.live(smoke) != nil })
	s.check(s.value("web") == "v1", "the rest is written")
	s.succeed(smoke)
	s.until("the last hook is deleted", func() bool { return s.live(smoke) == nil })
	s.check(slices.ContainsFunc(s.checkpointed.Entries, func(e object.Entry) bool { return e.Name == "smoke" && e.AppliedHash == object.RunSucceeded }),
		"its end was stored")
	s.untilReady("shop")

	s.want(content("v2", s.definition()))
	s.until("the migration runs again", func() bool { live := s.live(migrate); return live != nil && live.GetUID() != first })
	s.pass()
	s.check(s.value("web") == "v1" && s.value("old") == "v1", "changes and pruning wait for it")
	since := time.Now()
	s.succeed(migrate)
	s.until("the last hook runs again", func() bool { return s.live(smoke) != nil })
	s.check(s.value("web") == "v2" && s.value("old") == "", "the rest is written and pruned")
	s.check(s.firstWrite(since, "old").Before(s.firstWrite(since, "smoke")), "pruning comes before the last hook")
	s.succeed(smoke)
	s.until("the last hook is deleted", func() bool { return s.live(smoke) == nil })

	must.Succeed(s, s.cluster.Client.Delete(s.Context(), s.parse(migrate), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	since = time.Now()
	s.restart()
	s.untilReady("shop")
	s.check(len(s.requests(since)) == 0, "hooks that succeeded and are gone cost no request")
}

func failedHookStopsLaterSteps(s *scene) {
	reader := func(verbs string) string {
		return s.role("reader", "{apiGroups: [''], resources: [pods], verbs: ["+verbs+"]}")
	}
	same, hook := s.configMap("same", "v1"), s.job("migrate", "@hook: PreSync")
	s.set("shop", apply.App{SkipHealth: true})
	s.want(map[string][]string{"shop": {s.configMap("web", "v1"), same, reader("get, list")}})
	s.untilReady("shop")

	s.want(map[string][]string{"shop": {s.configMap("web", "v2"), same, reader("get"), hook}, "other": {s.configMap("other", "v2", "@sync-wave: '5'")}})
	s.untilSays("shop", "Unwritten:1")
	s.fail(hook)
	s.untilSays("shop", "FirstUnhealthy:Job failed-hook/migrate: it failed: no such table", "Stalled:true", "Waiting:[ConfigMap failed-hook/web: it waits")
	s.edit(same, `{"data":{"value":"edited"}}`)
	s.until("drift is repaired meanwhile", func() bool { return s.value("same") == "v1" })
	s.check(s.value("web") == "v1" && s.value("other") == "v2", "only the App's own later steps wait")
	role, err := s.cluster.Clientset.RbacV1().Roles(s.name).Get(s.Context(), "reader", metav1.GetOptions{})
	must.Succeed(s, err)
	s.check(slices.Equal(role.Rules[0].Verbs, []string{"get"}), "a right is taken away at once")

	s.set("shop", apply.App{RolledBack: true})
	s.pass()
	s.check(s.value("web") == "v2", "nothing waits in an App that is rolled back")
	s.untilReady("shop")
}

// `exclave apply` stops at the pass that reports a failure, so that pass must leave nothing for the next.
func hooksFailDuringAPass(s *scene) {
	marks := []string{"@hook: PreSync", "@hook-delete-policy: HookFailed"}
	// A Job with a TTL is written twice in a pass, with a checkpoint between.
	hooks := map[string]string{
		"plain": s.job("plain", marks...),
		"timed": strings.Replace(s.job("timed", marks...), "spec: {", "spec: {ttlSecondsAfterFinished: 600, ", 1),
	}
	s.want(map[string][]string{"shop": {hooks["plain"], hooks["timed"]}})
	s.midPass = func() {
		s.fail(hooks["plain"])
		s.fail(hooks["timed"])
	}
	s.until("both have failed", func() bool {
		failed := 0
		for _, hook := range s.applier.Unhealthy() {
			if strings.Contains(hook.Detail, "it failed") {
				failed++
				s.check(hook.AppliedHash == object.RunFailed, hook.Object+" is known to have failed")
				s.check(s.live(hooks[path.Base(hook.Object)]) == nil, hook.Object+" is deleted")
			}
		}
		return failed == len(hooks)
	})
}

func wavesHoldWithoutHealth(s *scene) {
	s.follow = false
	s.set("shop", apply.App{SkipHealth: true})
	operator := s.manifest("apps/v1", "Deployment", "operator",
		"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}", "@sync-wave: '-1'")
	s.want(map[string][]string{"shop": {operator, s.widget("w", ""), s.configMap("last", "v1", "@sync-wave: '1'")}})
	s.untilSays("shop", "Failed:[]", "Widget waves/w: it waits for an earlier sync wave's Deployment waves/operator", "Unwritten:2")

	s.cluster.Apply(s, s.definition())
	s.setStatus(operator, "observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, "+
		"conditions: [{type: Available, status: 'True'}, {type: Progressing, status: 'True', reason: NewReplicaSetAvailable}]")
	s.untilReady("shop")
	s.check(s.value("last") == "v1", "the last wave is written")
}

func hookIsResumed(s *scene) {
	hook := s.job("migrate", "@hook: PreSync")
	s.want(map[string][]string{"shop": {hook, s.configMap("web", "v1")}})
	stored := s.inventory
	s.untilSays("shop", "it has not finished")
	uid := s.live(hook).GetUID()

	// The reconciler died before it could store that it had created the hook.
	s.inventory = stored
	s.restart()
	s.untilSays("shop", "it has not finished")
	s.check(s.live(hook).GetUID() == uid && s.value("web") == "", "the same hook runs on, and the rest still waits")
	s.succeed(hook)
	s.untilReady("shop")
}
