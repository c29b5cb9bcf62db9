package reconcile_test

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func rollingOut() []scenario {
	return []scenario{
		{"suspend-failing", failedRevisionGoesNoFurther},
		{"skip-waves", skipWaves},
		{"unhealthy-timer", unhealthyDespiteCommits},
		{"slow-build", slowBuildHoldsNothingUp},
		{"build-timeout", timedOutBuildIsTriedAgain},
	}
}

func (s *scene) awaitBehind(text string) {
	s.Helper()
	s.awaitState(s.b, "says "+text, func(state stored) bool { return strings.Contains(state.Status.Behind, text) })
}

func failedRevisionGoesNoFurther(s *scene) {
	fleet := func(a, b string) gitserver.Files { return s.fleet(specs{"a": a, "b": "wave: 1, " + b}) }
	first := s.commit(fleet("", ""))
	s.reconcile("--cluster=a")
	s.reconcile("--cluster=b")
	s.awaitReady(first, s.a, s.b)
	broken := s.commit(gitserver.Files{"a/web.yaml": s.deployment("replicas: -1"), "b/one.yaml": s.configMap("one", "1")})
	s.awaitReason(s.a, broken, "ApplyFailed")

	const holds = " waits for wave 0: a was ApplyFailed when it was suspended, and this revision still has what failed"
	s.awaitBehind(s.commit(fleet("suspend: true", ""))[:18] + holds)
	s.awaitBehind(s.commit(gitserver.Files{"a/other.yaml": s.configMap("other", "1")})[:18] + holds)

	// drift does not wait for the wave.
	s.awaitBehind(s.commit(fleet("suspend: true", "drift: {mode: Report}"))[:18] + holds)
	s.patch(s.b, "kubectl-edit", "anchor", `{"data":{"value":"edited"}}`)
	s.awaitState(s.b, "reports drift", func(state stored) bool { return state.Status.Drifted.Count == 1 })
	s.expectValue(s.b, "anchor", "edited")
	s.expectValue(s.b, "one", absent)

	s.awaitReady(s.revert("a/web.yaml"), s.b)
	s.expectValue(s.b, "one", "1")
}

func skipWaves(s *scene) {
	fleet := func(a, b string) gitserver.Files { return s.fleet(specs{"a": a, "b": "wave: 1, " + b}) }
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: held-by-guard}}\n"
	s.commit(fleet("", ""), gitserver.Files{"b/namespace.yaml": namespace})
	s.exclave("apply").OK(s)
	s.revert("b/namespace.yaml")
	s.expect(s.exclave("apply").OK(s), "not pruned")

	s.commit(fleet("", "prune: Always"), gitserver.Files{"a/web.yaml": s.deployment("replicas: -1"), "b/one.yaml": s.configMap("one", "1")})
	// prune does not wait for the wave.
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "a: ApplyFailed", "1 deleted", "waits for wave 0")
	s.commit(fleet("suspend: true", ""))
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "a: Skipped", "still has what failed")
	s.expectValue(s.b, "one", absent)
	s.expect(s.exclave("apply", "--skip-waves").OK(s), "b: Ready")
	s.expectValue(s.b, "one", "1")
}

func unhealthyDespiteCommits(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/web.yaml": s.deployment("replicas: 1")})
	commits := 0
	commit := func() string {
		commits++
		return s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", fmt.Sprint(commits))})
	}
	// settle returns the reason once a new commit has been written.
	settle := func() (reason string) {
		revision := commit()
		s.awaitState(s.a, "has written "+revision, func(state stored) bool {
			reason = state.Status.Reason
			return state.Revision == revision && strings.Contains(state.Status.Message, "Deployment")
		})
		return reason
	}
	first := s.reconcile("--timeout=6s")
	s.eventually("Unhealthy while commits arrive", func() error { return equal(settle(), "Unhealthy") })
	first.Kill()
	s.reconcile("--timeout=6s")
	s.must(equal(settle(), "Unhealthy"))
}

func slowBuildHoldsNothingUp(s *scene) {
	fleet := func(a, c string) gitserver.Files {
		return s.fleet(specs{"a": a, "b": "", "c": c}, document("Peering", "p", "home: b, hosts: {names: [c]}"))
	}
	first := s.commit(fleet("", ""))
	reconciler := s.reconcile("--build-timeout=1h")
	s.awaitReady(first, s.a, s.b, s.c)
	// kustomize needs many minutes for this.
	slow := gitserver.Files{"b/slow/kustomization.yaml": "resources: [all.yaml]", "b/slow/all.yaml": s.configMaps("slow", 0, 20_000, "1")}
	reconciler.AwaitLog(s, "revision="+s.commit(slow))

	s.commit(fleet("suspend: true", "state: Lost"))
	s.awaitState(s.a, "is suspended", func(state stored) bool { return state.Status.Reason == "Suspended" })
	s.eventually("the Lost host's node to be cordoned", func() error {
		return equal(s.b.Kubectl(s, "get", "node", "exclave-c", "-o", "jsonpath={.spec.unschedulable}").OK(s), "true")
	})
	s.must(equal(s.stored(s.b).Revision, first))
}
