package reconcile_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

const enforce = "pod-security.kubernetes.io/enforce"

func (s *scene) level(namespace string) string {
	return s.b.Kubectl(s, "get", "namespace", namespace, "-o", "jsonpath={.metadata.labels."+strings.ReplaceAll(enforce, ".", `\.`)+"}").OK(s)
}

func (s *scene) awaitLinkReads(namespace string, want bool) {
	s.Helper()
	s.eventually(fmt.Sprint("the link's right in ", namespace, " to be ", want), func() error {
		return equal(s.b.Kubectl(s, "-n", namespace, "auth", "can-i", "get", "secrets", "--as=system:serviceaccount:"+system+":"+linkSecret).Code == 0, want)
	})
}

// hostsOwnNamespace has the host use, outside Git, a namespace that a policy names, one that its
// glob matches and one that is a Prefixed name. Another home's link has left a fourth.
func hostsOwnNamespace(s *scene) {
	const strict, globbed, prefixed, rivals, free = "own-strict", "own-team-1", "a-own-prefixed", "own-rivals", "own-free"
	for _, namespace := range []string{strict, globbed, prefixed, rivals} {
		s.must(s.b.CreateNamespace(s.Context(), namespace))
	}
	s.must(s.a.CreateNamespace(s.Context(), globbed))
	s.b.Kubectl(s, "label", "namespace", strict, enforce+"=restricted").OK(s)
	s.b.Kubectl(s, "label", "namespace", rivals, "exclave.dev/link=c-to-b").OK(s)
	commit := func() string {
		return s.commit(s.fleet(specs{"a": "", "b": ""}, peering(""),
			policy(fmt.Sprintf("namespaces: [%s, %s, %s, own-team-*], apiAccess: Host", strict, rivals, free)),
			document("OffloadPolicy", "q", "home: a, namespaces: [own-prefixed], namespaceMapping: Prefixed")),
			gitserver.Files{"a/binding.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: look, namespace: " + free + "}," +
				" roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: app, namespace: " + strict + "}]}\n"})
	}

	commit()
	since := time.Now()
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "a: Ready", "b: ApplyFailed", "Namespace "+prefixed+": refused to link a-to-b", "hosting.namespaces of Cluster b")
	s.awaitLinkReads(free, true)
	s.must(equal(s.b.Kubectl(s, "-n", free, "get", "rolebinding", "exclave-mirror:look", "-o", "jsonpath={.subjects}").OK(s), ""))
	for _, namespace := range []string{strict, globbed, prefixed, rivals} {
		s.awaitLinkReads(namespace, false)
		touched := s.b.Audit(s, since).By(lab.ExclaveUser).Writes().Where(func(r lab.Request) bool { return r.Namespace == namespace || r.Name == namespace })
		s.must(equal(touched.String(), lab.Requests{}.String()))
	}

	s.shared = []string{strict, "own-team-*", prefixed, rivals}
	revision := commit()
	s.reconcile()
	s.awaitState(s.b, "refuses only the other link's", func(state stored) bool {
		return state.Revision == revision && strings.HasPrefix(state.Status.Message, "Namespace "+rivals+": refused to link a-to-b: it belongs to link c-to-b")
	})
	s.awaitLinkReads(strict, true)
	s.awaitLinkReads(rivals, false)
	s.must(equal(s.level(strict)+" "+s.level(globbed), "restricted baseline"))

	// A level that the host raises later is no drift, and a namespace that it frees needs no commit.
	s.b.Kubectl(s, "label", "--overwrite", "namespace", globbed, enforce+"=restricted").OK(s)
	s.b.Kubectl(s, "label", "namespace", rivals, "exclave.dev/link-").OK(s)
	s.awaitLinkReads(rivals, true)
	s.must(equal(s.level(globbed), "restricted"))

	s.shared = nil
	commit()
	s.awaitLinkReads(strict, false)
	s.must(equal(s.level(strict), "restricted"))
}

// takenOverNamespace starts from two namespaces as an earlier release left them: one that it made, and one that it only labelled.
func takenOverNamespace(s *scene) {
	const made, labelled = "earlier-made", "earlier-labelled"
	s.b.Kubectl(s, "create", "namespace", labelled).OK(s)
	for _, namespace := range []string{made, labelled} {
		s.b.Kubectl(s, "apply", "--server-side", "--field-manager=exclave", "-f", lab.Manifest(s, fmt.Sprintf(
			"{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {exclave.dev/fleet: %s, exclave.dev/link: a-to-b, exclave.dev/namespace: %[1]s, %[3]s: restricted}}}",
			namespace, s.name, enforce))).OK(s)
	}
	s.b.Kubectl(s, "label", "namespace", made, "team=shop").OK(s)
	apply := func() lab.Result {
		s.commit(s.fleet(specs{"a": "", "b": ""}, peering(""), policy("namespaces: ["+made+", "+labelled+"]")))
		return s.exclave("apply")
	}
	s.expect(apply().Exits(s, 1).Stdout, "Namespace "+labelled+": refused")
	s.awaitLinkReads(made, true)
	s.awaitLinkReads(labelled, false)

	s.shared = []string{labelled}
	apply().OK(s)
	s.awaitLinkReads(labelled, true)
	s.must(equal(s.level(labelled), "restricted"))
}
