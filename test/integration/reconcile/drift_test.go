package reconcile_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func reconciling() []scenario {
	return []scenario{
		{"drift", driftIsRepaired},
		{"commits", commitsArrive},
		{"report-and-ignore", reportAndIgnore},
		{"rival", rivalController},
		{"suspend", suspend},
		{"membership", clustersComeAndGo},
		{"waves", waves},
		{"cut", oneClusterCut},
		{"model-outages", modelOutlastsOutages},
		{"rotation", credentialsRotate},
		{"capi", clusterAPISecret},
	}
}

func driftIsRepaired(s *scene) {
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: " + s.name + "}, stringData: {key: right}}\n"
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/web.yaml": s.deployment("replicas: 1"), "a/key.yaml": secret})
	// With so long an interval, only a watch can explain a repair.
	s.reconcile("--interval=1h", "--lease-duration=8s")
	s.awaitValue(s.a, "anchor", "here")
	s.awaitState(s.a, "waits for health", func(state stored) bool { return strings.Contains(state.Status.Message, "Deployment") })

	began := time.Now()
	s.markHealthy(s.a)
	s.patch(s.a, "some-operator", "anchor", `{"metadata":{"annotations":{"theirs":"stays"}}}`)
	s.awaitReady(revision, s.a)
	if writes := s.userWrites(s.rest(s.a, began)); len(writes) > 0 {
		s.Errorf("a status update and a controller's own field are no drift:\n%s", writes)
	}

	began = time.Now()
	s.patch(s.a, "kubectl-edit", "anchor", `{"data":{"value":"edited"}}`)
	s.awaitValue(s.a, "anchor", "here")
	s.must(equal(len(s.userWrites(s.rest(s.a, began))), 1))

	for name, patch := range map[string]string{
		"an added field":  `{"data":{"extra":"x"},"metadata":{"labels":{"extra":"x"}}}`,
		"a removed field": `{"data":{"value":null}}`,
		"a removed label": `{"metadata":{"labels":{"exclave.dev/fleet":null}}}`,
	} {
		s.patch(s.a, "kubectl-edit", "anchor", patch)
		s.eventually("the repair of "+name, func() error {
			anchor := s.get(s.a, "anchor")
			return equal(fmt.Sprint(anchor.Data, anchor.Labels, anchor.Annotations), "map[value:here] map[exclave.dev/fleet:drift] map[theirs:stays]")
		})
	}
	s.delete(s.a, "anchor")
	s.awaitValue(s.a, "anchor", "here")

	// Under Exclave's own name, so that no field manager explains it.
	s.a.Kubectl(s, "-n", s.name, "patch", "secret", "key", "--field-manager=exclave", "-p", `{"stringData":{"key":"wrong"}}`).OK(s)
	s.eventually("the repair of a Secret", func() error {
		return equal(s.a.Kubectl(s, "-n", s.name, "get", "secret", "key", "-o", "jsonpath={.data.key}").OK(s), "cmlnaHQ=")
	})
}

func commitsArrive(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/apps.yaml": s.configMaps("app", 0, 50, "1"), "a/one.yaml": s.configMap("one", "1")})
	overSSH := func() *lab.Process {
		return s.lab.StartExclave(s, "reconcile", s.git.SSHURL, "--git-ssh-key", s.git.KeyFile, "--git-known-hosts", s.git.KnownHostsFile,
			"--interval=200ms", "--lease-duration=8s")
	}
	reconciler := overSSH()
	s.awaitReady(revision, s.a)
	s.rest(s.a, time.Now())
	if requests := s.rest(s.a, time.Now()); len(requests) > 0 {
		s.Errorf("at rest there should be only Leases and watches:\n%s", requests)
	}

	began := time.Now()
	s.awaitReady(s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "2")}), s.a)
	if requests := s.rest(s.a, began); len(s.userWrites(requests)) != 1 || len(requests) > 1+5 {
		s.Errorf("a one-object commit should cost one write, and at most five requests for state:\n%s", requests)
	}

	s.git.ForcePush(s, gitserver.Files{"a/one.yaml": s.configMap("one", "forced")})
	s.awaitValue(s.a, "one", "forced")
	s.git.Commit(s, nil, "a/one.yaml")
	s.awaitValue(s.a, "one", absent)

	began = time.Now()
	s.git.Commit(s, gitserver.Files{"clusters/fleet.yaml": "kind: Fleet\nspec: ["}, "a/apps.yaml")
	s.awaitState(s.a, "knows of the broken commit", func(state stored) bool { return strings.Contains(state.Status.Behind, "does not validate") })
	s.must(equal(len(s.userWrites(s.rest(s.a, began))), 0))
	s.delete(s.a, "app-3")
	s.awaitValue(s.a, "app-3", "1")

	revision = s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/apps.yaml": s.configMaps("app", 0, 50, "1")})
	s.awaitReady(revision, s.a)
	reconciler.Signal(syscall.SIGTERM)
	s.must(equal(reconciler.Wait(s), 0))
	s.must(equal(s.holder(s.a), ""))
	began = time.Now()
	s.awaitHolder(s.a, overSSH())
	if requests := s.rest(s.a, began); len(requests.Writes()) > 0 || len(requests) > 15 {
		s.Errorf("a restart should write nothing, and read by kind:\n%s", requests)
	}
}

func reportAndIgnore(s *scene) {
	const ignore = "drift: {ignore: [{target: {kind: ConfigMap, name: 'own.*'}, paths: [/data/value, /data/note]}]}"
	owned := func(other string) gitserver.Files {
		return gitserver.Files{"b/owned.yaml": strings.Replace(s.configMap("owned", "1"), "\ndata: {", "\ndata: {other: "+other+", ", 1)}
	}
	revision := s.commit(s.fleet(specs{"a": "drift: {mode: Report}", "b": ignore}), owned("x"))
	s.reconcile()
	s.awaitReady(revision, s.a, s.b)

	s.patch(s.a, "kubectl-edit", "anchor", `{"data":{"value":"edited"}}`)
	s.patch(s.b, "kubectl-edit", "owned", `{"data":{"value":"mine","note":"mine"}}`)
	s.awaitState(s.a, "reports drift", func(state stored) bool { return state.Status.Drifted.Count == 1 })
	s.expect(s.exclave("status").OK(s), "1 object", "anchor: changed by kubectl-edit")

	s.awaitReady(s.commit(owned("z"), gitserver.Files{"a/one.yaml": s.configMap("one", "1")}), s.a, s.b)
	s.expectValue(s.a, "one", "1")
	s.expectValue(s.a, "anchor", "edited")
	s.must(equal(fmt.Sprint(s.get(s.b, "owned").Data), "map[note:mine other:z value:mine]"))

	s.commit(s.fleet(specs{"a": "", "b": ""}))
	s.awaitValue(s.a, "anchor", "here")
	s.awaitValue(s.b, "owned", "1")
}

func rivalController(s *scene) {
	revision := s.commit(s.fleet(specs{"a": ""}))
	s.reconcile()
	s.awaitReady(revision, s.a)
	began, rounds := time.Now(), 0
	s.eventually("backoff", func() error {
		rounds++
		s.patch(s.a, "rival-operator", "anchor", `{"data":{"value":"`+strconv.Itoa(rounds)+`"}}`)
		return equal(s.stored(s.a).Status.Contested.Count, 1)
	})
	if repairs := s.userWrites(s.a.Audit(s, began)); len(repairs) > 10 {
		s.Errorf("%d repairs of %d changes is no backoff", len(repairs), rounds)
	}
	s.expect(s.exclave("status").OK(s), "rival-operator keeps changing data.value")
	s.awaitValue(s.a, "anchor", "here")
}

func suspend(s *scene) {
	revision := s.commit(s.fleet(specs{"a": "", "b": "wave: 1", "c": "suspend: true"}))
	began := time.Now()
	s.reconcile()
	s.awaitReady(revision, s.a, s.b)
	s.must(equal(len(s.c.Audit(s, began).Writes()), 0))

	next := s.commit(s.fleet(specs{"a": "suspend: true", "b": "wave: 1", "c": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.awaitReason(s.a, revision, "Suspended")
	s.awaitReady(next, s.b, s.c)
	began = time.Now()
	s.delete(s.a, "anchor")
	s.must(equal(len(s.rest(s.a, began).Writes()), 0))
	s.expect(s.exclave("status").OK(s), "Suspended")

	s.awaitReady(s.commit(s.fleet(specs{"a": "", "b": "", "c": ""})), s.a)
	s.expectValue(s.a, "anchor", "here")
	s.expectValue(s.a, "one", "1")
}

func clustersComeAndGo(s *scene) {
	began := time.Now()
	revision := s.commit(s.fleet(specs{"a": "", "c": "delivery: Pull"}))
	s.reconcile()
	s.awaitReady(revision, s.a)
	revision = s.commit(s.fleet(specs{"b": "", "c": "delivery: Pull, wave: 1"}))
	s.awaitReady(revision, s.b)
	s.eventually("the release of a", func() error { return equal(s.holder(s.a), "") })
	s.expectValue(s.a, "anchor", "here")

	s.expect(s.exclave("status").Exits(s, 1).Stdout, "pulls for itself")
	s.exclave("diff").OK(s)
	s.must(equal(len(s.c.Audit(s, began).By(lab.ExclaveUser)), 0))
	s.reconcile("--cluster=c")
	s.awaitReady(revision, s.c)
}
