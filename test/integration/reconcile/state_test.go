package reconcile_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func damagedState(s *scene) {
	s.commit(s.fleet(specs{"a": "", "b": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.exclave("apply").OK(s)
	s.a.Delete(s, system, "secrets", "--all")
	s.git.Commit(s, nil, "a/one.yaml")
	s.expect(s.exclave("diff").Exits(s, 2).Stderr, "damaged", "is missing")
	s.expect(s.exclave("apply").OK(s), "b: Ready", "damaged", "is missing", "made anew from Git")
	s.expectValue(s.a, "one", "1")
	s.expect(s.exclave("status").OK(s), "damaged")

	setHead := func(text string) {
		s.a.Kubectl(s, "-n", system, "patch", "configmap", "exclave-state", "-p", fmt.Sprintf(`{"data":{"state.json":%q}}`, text)).OK(s)
	}
	setHead("{nonsense")
	s.expect(s.exclave("status").Exits(s, 1).Stdout, "StateDamaged", "head cannot be read")
	s.exclave("apply").OK(s)
	s.expectValue(s.a, "anchor", "here")

	setHead(`{"version": 99}`)
	s.expect(s.exclave("apply", "--adopt").Exits(s, 1).Stdout, "a: Refused", "later release", "b: Ready")
}

func largeState(s *scene) {
	files := gitserver.Files{"a/apps.yaml": s.configMaps("app", 0, 600, "1")}
	for i := range 3 {
		noise := make([]byte, 900_000)
		_, _ = rand.Read(noise)
		files[fmt.Sprintf("a/blob-%d.yaml", i)] = fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: blob-%d, namespace: %s}\ndata: {noise: %q}\n",
			i, s.name, base64.StdEncoding.EncodeToString(noise))
	}
	s.commit(s.fleet(specs{"a": ""}), files)
	s.exclave("apply").OK(s)
	chunks := func() int {
		list, err := s.a.Clientset.CoreV1().Secrets(system).List(s.Context(), metav1.ListOptions{})
		s.must(err)
		return len(list.Items)
	}
	before := chunks()

	s.commit(gitserver.Files{"a/apps.yaml": s.configMap("app-0", "2") + "---\n" + s.configMaps("app", 1, 599, "1")})
	began := time.Now()
	s.expect(s.exclave("apply").OK(s), "(1 updated)")
	requests := s.a.Audit(s, began)
	s.must(equal(len(s.userWrites(requests)), 1))
	// One chunk is made, and one request deletes the one that it replaces.
	s.must(equal(len(requests.To("secrets").Writes()), 2))
	s.must(equal(chunks(), before))
	if len(requests) > 30 {
		s.Errorf("requests should grow with kinds, not with objects:\n%s", requests)
	}
}
