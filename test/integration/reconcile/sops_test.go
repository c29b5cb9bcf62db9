package reconcile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/secrets"
)

// decryptedValuesStaySecret plants a canary in a Secret, a Deployment, and ConfigMaps with and without a chart, and reads all that Exclave says.
func decryptedValuesStaySecret(s *scene) {
	keys, flux, metrics := secrets.KeyFile(s, "a"), s.receiver(), fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0])
	withKey := "--sops-age-key-file=" + keys
	var said strings.Builder
	listen := func(command string, flags ...string) lab.Result {
		result := s.exclave(command, append(flags, withKey)...)
		said.WriteString(result.Stdout + result.Stderr)
		return result
	}
	password := func(name string) string {
		secret, err := s.a.Clientset.CoreV1().Secrets(s.name).Get(s.Context(), name, metav1.GetOptions{})
		if err != nil {
			return absent
		}
		return string(secret.Data["password"])
	}
	app := func(name, rest string) string {
		return document("App", name, fmt.Sprintf("clusters: {}, path: %s, namespace: %s, health: {wait: false}, %s", name, s.name, rest))
	}
	web := func(value string) string {
		return strings.Replace(s.deployment(""), `image: "web:1"`, `image: "web:1", env: [{name: URL, value: "`+value+`"}]`, 1)
	}
	template := func(key string) string {
		return s.configMap("charted", "{{ b64enc .Values."+key+" }}") + "---\n" + s.configMap("drawn", "{{ randAlpha 8 }}")
	}
	s.commit(s.fleet(specs{"a": ""}, app("db", "variablesFiles: [vars.env]"), app("other", ""), app("chart", "valuesFiles: [values.yaml]")), gitserver.Files{
		"values.yaml": secrets.Text(s, "values.yaml"), "chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}", "chart/templates/a.yaml": template("password"),
		"vars.env": secrets.Text(s, "vars.env"), "db/secret.yaml": secrets.Text(s, "secret.yaml"), "other/secret.yaml": secrets.Text(s, "other.yaml"),
		"db/loud.yaml": s.configMap("loud", "${PASSWORD^^}"), "db/web.yaml": web("db://${PASSWORD}@host"),
		"db/denied.yaml": s.configMap("denied", "${PASSWORD}"),
	})
	first := s.git.Head(s)

	// What render prints cannot be applied.
	refusal := s.a.Kubectl(s, "apply", "--dry-run=server", "-f", lab.Manifest(s, listen("render", "--app=db").OK(s))).Exits(s, 1)
	s.must(equal(refusal.Stdout, ""))

	// The App whose key is missing fails alone.
	s.expect(listen("apply").Exits(s, 1).Stdout, "db: Ready", "other: BuildFailed", "cannot be decrypted")
	s.must(equal(password("db")+" "+password("other"), "canary7f3a-first "+absent))
	s.expectValue(s.a, "loud", "CANARY7F3A-VARIABLE")
	s.expectValue(s.a, "charted", base64.StdEncoding.EncodeToString([]byte("canary7f3a-values")))
	listen("diff", "--app=db", "--app=chart").Exits(s, 0)
	listen("render").Exits(s, 0)
	s.patch(s.a, "kubectl-edit", "charted", `{"data":{"value":"drifted"}}`)
	listen("diff", "--app=chart").Exits(s, 1)
	s.exclave("apply", "--app=db").Exits(s, 1)
	s.must(equal(password("db"), "canary7f3a-first"))

	// Git lets go of a secret that the cluster still has, a hand changes another, and a webhook and the server quote two more.
	s.denyingWebhook(s.a, "denied")
	s.patch(s.a, "kubectl-edit", "loud", `{"data":{"value":"canary7f3a-by-hand"}}`)
	s.commit(gitserver.Files{
		"db/secret.yaml": secrets.Text(s, "secret-edited.yaml"), "db/web.yaml": web("plain"), "db/denied.yaml": s.configMap("denied", "${PORT}"),
		"chart/templates/a.yaml": template("mode"),
		"db/invalid.yaml":        `{apiVersion: v1, kind: Service, metadata: {name: invalid}, spec: {type: "${PORT}", ports: [{port: 1}]}}`,
	})
	s.expect(listen("diff").Stdout, `env[name=URL].value: "***" -> "***"`, `data.value: "***" -> "***"`, `webhook "deny.example.com" denied`)
	listen("diff", "-o=json")
	s.expect(listen("plan", "--base", first).Stdout, "stringData.password: changed")
	listen("validate").Exits(s, 0)
	listen("explain", "--app=db").Exits(s, 0)
	listen("explain", "--app=chart").Exits(s, 0)

	reconciler := s.reconcile(withKey, "--events-addr", flux.URL, "--metrics-addr", metrics, "--verbose")
	s.next(flux, "exclave-a.db", "ApplyFailed")
	s.eventually("the new password", func() error { return equal(password("db"), "canary7f3a-second") })
	s.awaitValue(s.a, "loud", "CANARY7F3A-VARIABLE")
	s.awaitValue(s.a, "charted", base64.StdEncoding.EncodeToString([]byte("canary7f3a-mode")))
	s.expect(listen("status").Stdout, "withheld")
	listen("status", "-o=json")
	listen("history", "-o=json").Exits(s, 0)

	// A key that comes later needs no commit and no restart.
	secrets.WriteKeys(s, keys, "a", "b")
	s.eventually("the other App's Secret", func() error { return equal(password("other"), "canary7f3a-first") })

	flux.mu.Lock()
	defer flux.mu.Unlock()
	head, err := s.a.Clientset.CoreV1().ConfigMaps(system).Get(s.Context(), "exclave-state", metav1.GetOptions{})
	s.must(err)
	apps, err := gzip.NewReader(bytes.NewReader(head.BinaryData["apps"]))
	s.must(err)
	unpacked, err := io.ReadAll(apps)
	s.must(err)
	for what, text := range map[string]string{
		"a command": said.String(), "the log": reconciler.Log(), "an event": flux.raw.String(), "a metric": s.call("GET", "http://"+metrics+"/metrics", "", nil),
		"the state": string(unpacked) + s.a.Kubectl(s, "-n", system, "get", "configmaps,events,leases", "-o", "yaml").OK(s),
	} {
		secrets.CheckHidden(s, what, text)
	}
}

func onlySignedCommitsCount(s *scene) {
	ours, theirs, flux := gitserver.NewSSHKey(s), gitserver.NewSSHKey(s), s.receiver()
	signers := s.file("us " + ours.Public)
	verify := "--verify-keys=" + signers
	commit := func(key, value string) string {
		s.git.SignWith(s, key)
		return s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", value)})
	}
	moveTo := func(revision string) { s.git.Git(s, "reset", "--hard", strings.TrimPrefix(revision, "main@sha1:")) }
	old := commit(ours.File, "old")
	reconciler := s.reconcile(verify, "--events-addr", flux.URL)
	s.awaitReady(old, s.a)
	current := commit(ours.File, "current")
	s.awaitReady(current, s.a)

	refused := func(revision, why string) {
		s.Helper()
		event := s.next(flux, "exclave-fleet", "ValidationFailed")
		s.expect(event.Message+event.Severity+event.Metadata["exclave.dev/revision"], why, "error"+revision)
		s.expectValue(s.a, "one", "current")
	}
	refused(commit("", "unsigned"), "is not signed")
	s.expect(s.exclave("apply", verify).Exits(s, 1).Stderr, "is not signed")
	strangers := commit(theirs.File, "theirs")
	refused(strangers, "is not among --verify-keys")
	moveTo(old)
	refused(old, "is older than")

	// A process that never saw the newer commit learns of it from the cluster.
	reconciler.Signal(os.Interrupt)
	reconciler.Wait(s)
	s.expect(s.exclave("apply", verify).Exits(s, 1).Stdout, "Refused", "is older than")
	s.expect(s.exclave("diff", verify).Exits(s, 2).Stderr, "is older than")
	s.reconcile(verify, "--events-addr", flux.URL)
	s.expect(s.next(flux, "exclave-a", "Refused").Message, "is older than")
	s.patch(s.a, "kubectl-edit", "one", `{"data":{"value":"drifted"}}`)
	s.awaitValue(s.a, "one", "current")
	s.awaitState(s.a, "says why it is behind", func(state stored) bool {
		return state.Revision == current && strings.Contains(state.Status.Behind, "is older than")
	})

	moveTo(strangers)
	s.awaitState(s.a, "refuses the stranger", func(state stored) bool { return strings.Contains(state.Status.Behind, "is not among") })
	s.must(os.WriteFile(signers, []byte("us "+ours.Public+"them "+theirs.Public), 0o600))
	s.awaitReady(strangers, s.a)
}
