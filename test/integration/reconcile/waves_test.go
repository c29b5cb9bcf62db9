package reconcile_test

import (
	"strings"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func waves(s *scene) {
	fleet := func(hostState string) gitserver.Files {
		return s.fleet(specs{"a": "", "b": "wave: 1", "c": "wave: 1, state: " + hostState}, document("Peering", "p", "home: b, hosts: {names: [c]}"))
	}
	first := s.commit(fleet("Active"))
	// Two reconcilers, so that the wave has to be learnt from the cluster.
	s.reconcile("--cluster=a")
	s.reconcile("--cluster=b", "--cluster=c")
	s.awaitReady(first, s.a, s.b, s.c)

	s.commit(gitserver.Files{"a/web.yaml": s.deployment("replicas: 1"), "b/one.yaml": s.configMap("one", "1")})
	s.awaitState(s.b, "waits", func(state stored) bool {
		return strings.Contains(state.Status.Behind, "waits for wave 0: a is Progressing")
	})
	s.expect(s.exclave("status").Exits(s, 1).Stdout, "waits for wave 0: a is Progressing", "Deployment waves/web")

	s.commit(fleet("Cordoned"))
	s.eventually("the cordon to pass the wave", func() error {
		return equal(s.b.Kubectl(s, "get", "node", "exclave-c", "-o", "jsonpath={.spec.unschedulable}").OK(s), "true")
	})
	s.must(equal(s.stored(s.b).Revision, first))
	s.expectValue(s.b, "one", absent)

	fixed := "main@sha1:" + s.git.Commit(s, nil, "a/web.yaml")
	s.awaitReady(fixed, s.a, s.b, s.c)
	s.expectValue(s.b, "one", "1")
}

func oneClusterCut(s *scene) {
	revision := s.commit(s.fleet(specs{"a": "", "b": "", "c": ""}))
	reconciler := s.reconcile()
	s.awaitReady(revision, s.a, s.b, s.c)
	s.c.Proxy.Stall()
	for _, value := range []string{"1", "2"} {
		one := s.configMap("one", value)
		revision = s.commit(gitserver.Files{"a/one.yaml": one, "b/one.yaml": one, "c/one.yaml": one})
		s.awaitReady(revision, s.a, s.b)
		reconciler.AwaitLog(s, "cluster=c reason=Unreachable")
	}
	s.expectValue(s.c, "one", absent)
	s.c.Proxy.Resume()
	s.awaitReady(revision, s.c)
	s.expectValue(s.c, "one", "2")
}
