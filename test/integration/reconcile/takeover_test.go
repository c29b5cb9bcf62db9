package reconcile_test

import (
	"net/url"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func takingOver() []scenario {
	return []scenario{
		{"killed", func(s *scene) { holderFails(s, syscall.SIGKILL) }},
		{"frozen", func(s *scene) { holderFails(s, syscall.SIGSTOP) }},
		{"late-write", lateWrite},
		{"state-mended", holderMendsState},
		{"git-down", gitDown},
		{"git-faults", gitFaults},
		{"yield", cutOffHolderYields},
		{"apply-and-lease", applyRespectsLease},
	}
}

// holderFails stops the holder part of the way through a revision that the next commit takes back.
func holderFails(s *scene, signal syscall.Signal) {
	const doomed = 600
	revision := s.commit(s.fleet(specs{"a": "prune: Always", "b": ""}), gitserver.Files{"a/zone.yaml": s.configMap("zone", "1")})
	holder := s.reconcile()
	s.awaitReady(revision, s.a, s.b)
	standby := s.reconcile()
	standby.AwaitLog(s, "standing by")

	created, err := s.a.Clientset.CoreV1().ConfigMaps(s.name).Watch(s.Context(), nameIs("doomed-0"))
	s.must(err)
	defer created.Stop()
	s.commit(gitserver.Files{"a/doomed.yaml": s.configMaps("doomed", 0, doomed, "2"), "a/zone.yaml": s.configMap("zone", "2")})
	s.must(equal((<-created.ResultChan()).Type, watch.Added))
	holder.Signal(signal)
	s.Logf("stopped after %d of %d objects", s.count(s.a, "doomed"), doomed)

	newest := "main@sha1:" + s.git.Commit(s, gitserver.Files{"a/zone.yaml": s.configMap("zone", "3")}, "a/doomed.yaml")
	s.awaitHolder(s.a, standby)
	s.awaitReady(newest, s.a, s.b)
	s.expectValue(s.a, "zone", "3")
	settled := s.get(s.a, "zone").ResourceVersion
	if signal == syscall.SIGSTOP {
		holder.Signal(syscall.SIGCONT)
		holder.AwaitLog(s, "standing by")
	}
	s.eventually("no orphans", func() error { return equal(s.count(s.a, "doomed"), 0) })
	s.rest(s.a, time.Now())
	s.must(equal(s.get(s.a, "zone").ResourceVersion, settled))
	s.must(equal(s.stored(s.a).Revision, newest))
}

// lateWrite is a former holder's request that the network delivers after its object
// has been pruned, and after the holder that pruned it has gone too.
func lateWrite(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	pruner := s.reconcile()
	s.awaitValue(s.a, "one", "1")
	s.awaitReady("main@sha1:"+s.git.Commit(s, nil, "a/one.yaml"), s.a)
	s.expectValue(s.a, "one", absent)
	pruner.Signal(syscall.SIGTERM)
	s.awaitHolder(s.a, s.reconcile())
	late := strings.Replace(s.configMap("one", "1"), "{name", "{labels: {exclave.dev/fleet: "+s.name+"}, name", 1)
	s.a.Kubectl(s, "apply", "--server-side", "--field-manager=exclave", "-f", lab.Manifest(s, late)).OK(s)
	s.awaitValue(s.a, "one", absent)
}

func holderMendsState(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.rest(s.a, time.Now())
	for _, damage := range [][]string{{"secrets", "--all"}, {"configmap", "exclave-state"}} {
		s.a.Delete(s, system, damage...)
		s.eventually("whole state", func() error { return s.exclave("diff").Err() })
		s.awaitState(s.a, "says so", func(state stored) bool { return strings.Contains(state.Status.Notice, "damaged") })
	}
	s.git.Commit(s, nil, "a/one.yaml")
	s.awaitValue(s.a, "one", absent)
}

func gitDown(s *scene) {
	revision := s.commit(s.fleet(specs{"a": "", "b": "", "c": "suspend: false"}))
	first := s.reconcile()
	s.awaitReady(revision, s.a, s.b, s.c)
	next := s.commit(s.fleet(specs{"a": "", "b": "", "c": "suspend: true"}))
	s.awaitReady(next, s.a, s.b)
	s.awaitReason(s.c, revision, "Suspended")
	first.Kill()
	s.git.Stop()
	for _, c := range s.lab.Clusters {
		s.delete(c, "anchor")
	}

	s.reconcile()
	s.awaitValue(s.a, "anchor", "here")
	s.awaitValue(s.b, "anchor", "here")
	s.awaitState(s.c, "is cut off", func(state stored) bool { return state.Status.CutOff })
	s.expectValue(s.c, "anchor", absent)
	s.expect(s.exclave("status").Exits(s, 1).Stdout, "Git cannot be read", "True")

	s.git.Restart(s)
	s.awaitReady(s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "1")}), s.a, s.b)
}

func gitFaults(s *scene) {
	s.git.SetToken("first")
	s.env = []string{"EXCLAVE_GIT_TOKEN=first"}
	revision := s.commit(s.fleet(specs{"a": ""}))
	s.reconcile("--timeout=3s")
	s.awaitReady(revision, s.a)
	behind := func(cause string) {
		s.awaitState(s.a, "says "+cause, func(state stored) bool { return strings.Contains(state.Status.Behind, cause) })
		s.delete(s.a, "anchor")
		s.awaitValue(s.a, "anchor", "here")
	}
	s.git.Hang()
	behind("did not answer")
	s.git.Resume()
	s.git.SetToken("another")
	behind("rejected the credentials")
	s.git.SetToken("first")
	s.awaitState(s.a, "has caught up", func(state stored) bool { return state.Status.Behind == "" })
}

func cutOffHolderYields(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	through, err := url.Parse(s.git.URL)
	s.must(err)
	proxy := lab.NewProxy(s, through.Host)
	through.Host = proxy.Address
	cutOff := s.lab.StartExclave(s, "reconcile", through.String(), "--interval=200ms", "--lease-duration=4s", "--timeout=3s")
	s.awaitReady(revision, s.a)
	proxy.Stall()

	revision = s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "2")})
	connected := s.reconcile()
	s.awaitHolder(s.a, connected)
	s.awaitReady(revision, s.a)

	// Back in charge, and with only the older commit in its memory, it must keep to what is stored.
	connected.Signal(syscall.SIGTERM)
	s.awaitHolder(s.a, cutOff)
	s.delete(s.a, "one")
	s.awaitValue(s.a, "one", "2")
	s.must(equal(s.stored(s.a).Revision, revision))
}

func applyRespectsLease(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}))
	holder := s.reconcile("--interval=1h")
	s.awaitReady(revision, s.a)
	s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.expect(s.exclave("apply", "--lease-duration=4s").Exits(s, 1).Stdout, "a: Refused", "is renewing its Lease")
	holder.Kill()
	s.exclave("apply", "--lease-duration=4s").OK(s)
	s.expectValue(s.a, "one", "1")
}
