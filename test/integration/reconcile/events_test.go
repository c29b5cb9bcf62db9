package reconcile_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

func operating() []scenario {
	return []scenario{
		{"events", eventsReachFlux},
		{"hung-receiver", hungReceiver},
		{"git-webhook", gitWebhook},
		{"secrets", secretsStaySecret},
		{"sops", decryptedValuesStaySecret},
		{"signed", onlySignedCommitsCount},
		{"app-commands", commandsTellOfApps},
		{"model", modelShowsDetails},
	}
}

// receiver answers 429 to an event that it has seen, by the fields that notification-controller compares.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	events []eventv1.Event
	raw    strings.Builder
}

func (s *scene) receiver() *receiver {
	r, seen := &receiver{}, map[string]bool{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var event eventv1.Event
		if err := json.NewDecoder(io.TeeReader(request.Body, &r.raw)).Decode(&event); err != nil {
			s.Error(err)
		}
		key := fmt.Sprint(event.InvolvedObject.Name, event.Message, event.Metadata["exclave.dev/revision"], event.Metadata["exclave.dev/token"])
		if seen[key] {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		seen[key], r.events = true, append(r.events, event)
		w.WriteHeader(http.StatusAccepted)
	}))
	s.Cleanup(r.Close)
	return r
}

// next waits for an event, and forgets it and those before it about the same object.
func (s *scene) next(r *receiver, object, reason string) (event eventv1.Event) {
	s.Helper()
	s.eventually(reason+" of "+object, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.events, func(e eventv1.Event) bool { return e.InvolvedObject.Name == object && e.Reason == reason })
		if i < 0 {
			return fmt.Errorf("got %+v", r.events)
		}
		event = r.events[i]
		others := slices.DeleteFunc(slices.Clone(r.events[:i]), func(e eventv1.Event) bool { return e.InvolvedObject.Name == object })
		r.events = append(others, r.events[i+1:]...)
		return nil
	})
	return event
}

// denyingWebhook refuses the scenario's objects of one name, and quotes them whole.
func (s *scene) denyingWebhook(c *lab.Cluster, name string) (remove func()) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: review.Request.Name != name, Warnings: []string{string(review.Request.Object.Raw)},
			Result: &metav1.Status{Message: "no: " + string(review.Request.Object.Raw)},
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.Apply(s, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: deny}, webhooks: [{
  name: deny.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE, UPDATE]}]}]}`,
		server.URL, base64.StdEncoding.EncodeToString(authority), s.name))
	s.eventually("the webhook to be in force", func() error {
		return has(c.Kubectl(s, "-n", s.name, "create", "configmap", name, "--dry-run=server").Stderr, "denied")
	})
	return func() { c.Delete(s, "", "validatingwebhookconfiguration", "deny") }
}

func eventsReachFlux(s *scene) {
	flux := s.receiver()
	revision := s.commit(s.fleet(specs{"a": "", "c": ""}), gitserver.Files{"a/ns.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: kept}}\n"})
	s.reconcile("--events-addr", flux.URL)
	s.next(flux, "exclave-a", "Progressing")
	ready := s.next(flux, "exclave-a", "ReconciliationSucceeded")
	about := ready.InvolvedObject
	s.must(equal(fmt.Sprintln(about.APIVersion, about.Kind, about.Namespace, ready.Severity), "exclave.dev/v1alpha1 Kustomization exclave-system info\n"))
	s.must(equal(ready.Metadata["exclave.dev/revision"], revision))
	s.must(equal("main@sha1:"+ready.Metadata["event.toolkit.fluxcd.io/commit"], revision))

	// Ready, failed and Ready again on one revision: the last differs from the first only by its token.
	allow := s.denyingWebhook(s.a, "anchor")
	s.delete(s.a, "anchor")
	s.next(flux, "exclave-a", "DriftDetected")
	failed := s.next(flux, "exclave-a", "ApplyFailed")
	s.must(equal(failed.Severity, eventv1.EventSeverityError))
	s.expect(failed.Message, "anchor", `webhook "deny.example.com" denied`)
	allow()
	s.next(flux, "exclave-a", "DriftRepaired")
	s.must(equal(s.next(flux, "exclave-a", "ReconciliationSucceeded").Message, ready.Message))

	s.git.Commit(s, nil, "a/ns.yaml")
	s.expect(s.next(flux, "exclave-a", "PruneHeld").Message, "Namespace kept")
	s.c.Proxy.Stall()
	s.next(flux, "exclave-c", "Unreachable")
	s.c.Proxy.Resume()
	s.next(flux, "exclave-c", "ReconciliationSucceeded")
	broken := s.commit(s.fleet(specs{"a": "prune: Sometimes"}))
	invalid := s.next(flux, "exclave-fleet", "ValidationFailed")
	s.expect(invalid.Message, "clusters/fleet.yaml:9:")
	s.must(equal(invalid.Metadata["exclave.dev/revision"], broken))
}

func hungReceiver(s *scene) {
	flux := s.receiver()
	way := lab.NewProxy(s, flux.Listener.Addr().String())
	way.Stall()
	s.commit(s.fleet(specs{"a": ""}))
	s.reconcile("--events-addr", "http://"+way.Address)
	var revisions []string
	for i, value := range []string{"1", "2", "3"} {
		revisions = append(revisions, s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", value)}))
		s.awaitReady(revisions[i], s.a)
	}
	way.Resume()
	s.eventually("each revision's event, in order", func() error {
		flux.mu.Lock()
		defer flux.mu.Unlock()
		var ready []string
		for _, event := range flux.events {
			if revision := event.Metadata["exclave.dev/revision"]; event.Reason == "ReconciliationSucceeded" && slices.Contains(revisions, revision) {
				ready = append(ready, revision)
			}
		}
		return equal(fmt.Sprint(ready), fmt.Sprint(revisions))
	})
}

// call returns the status and the body of an answer, or an error's text.
func (s *scene) call(method, url, body string, header http.Header) string {
	request, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
	s.must(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	return response.Status + "\n" + string(answer)
}

func gitWebhook(s *scene) {
	const secret, body = "shared-secret", `{"ref":"refs/heads/other"}`
	s.env = []string{"EXCLAVE_GIT_WEBHOOK_SECRET=" + secret}
	ports := lab.FreePorts(2)
	hook, metrics := fmt.Sprint("127.0.0.1:", ports[0]), fmt.Sprint("127.0.0.1:", ports[1])
	revision := s.commit(s.fleet(specs{"a": ""}))
	s.reconcile("--interval=1h", "--lease-duration=8s", "--metrics-addr", metrics, "-o", "json").AwaitLog(s, `"cluster":"a"`)
	s.awaitReady(revision, s.a)
	// The call goes to the one that does not hold the Lease.
	s.reconcile("--interval=1h", "--git-webhook-addr", hook).AwaitLog(s, "standing by")
	s.expect(s.call("GET", "http://"+metrics+"/readyz", "", nil), "200 OK")
	s.expect(s.call("GET", "http://"+metrics+"/healthz", "", nil), "200 OK")

	s.commit(gitserver.Files{"a/one.yaml": s.configMap("one", "1")})
	s.expect(s.call("POST", "http://"+hook, body, nil), "401")
	s.expectValue(s.a, "one", absent)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	s.expect(s.call("POST", "http://"+hook, body, http.Header{"X-Hub-Signature-256": {"sha256=" + hex.EncodeToString(mac.Sum(nil))}}), "202")
	s.awaitValue(s.a, "one", "1")
	s.eventually("the metrics", func() error {
		return has(s.call("GET", "http://"+metrics+"/metrics", "", nil), `exclave_cluster_ready{cluster="a"} 1`, `exclave_cluster_lease_held{cluster="a"} 1`,
			`exclave_object_changes_total{action="created",cluster="a"} 2`, "exclave_source_up 1")
	})
}

func secretsStaySecret(s *scene) {
	const marker = "MARKER-7f3a9c"
	secret := func(name, rest string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: %s}, %s}\n", name, s.name, rest)
	}
	flux, metrics := s.receiver(), fmt.Sprint("127.0.0.1:", lab.FreePorts(1)[0])
	var said strings.Builder
	listen := func(commands ...string) {
		for _, command := range commands {
			for _, format := range []string{"text", "json"} {
				result := s.exclave(command, "-o", format)
				said.WriteString(result.Stdout + result.Stderr)
			}
		}
	}
	s.commit(s.fleet(specs{"a": "", "b": ""}), gitserver.Files{"a/key.yaml": secret("key", "stringData: {key: "+marker+"1}")})
	listen("diff", "apply")
	s.a.Apply(s, secret("denied", "stringData: {key: "+marker+"2}"))
	s.denyingWebhook(s.a, "denied")
	revision := s.commit(gitserver.Files{
		"a/key.yaml":    secret("key", "stringData: {key: "+marker+"3}"),
		"a/denied.yaml": secret("denied", "stringData: {key: "+marker+"4}"),
		"a/shape.yaml":  secret("shape", "immutable: ["+marker+"5]"),
		"a/typed.yaml":  secret("typed", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "+marker+"6}"),
	})
	listen("diff", "apply")
	s.expect(said.String(), `data.key: "***" -> "*** (changed)"`, `admission webhook "deny.example.com" denied`)

	reconciler := s.reconcile("--events-addr", flux.URL, "--metrics-addr", metrics, "--verbose")
	s.awaitHolder(s.a, reconciler)
	s.awaitReason(s.a, revision, "ApplyFailed")
	s.commit(gitserver.Files{"b/one.yaml": s.configMap("one", "1")})
	s.next(flux, "exclave-a", "ApplyFailed")
	s.awaitValue(s.b, "one", "1")
	s.a.Kubectl(s, "-n", s.name, "patch", "secret", "key", "-p", `{"stringData":{"key":"`+marker+`7"}}`).OK(s)
	s.next(flux, "exclave-a", "DriftRepaired")
	listen("status")

	flux.mu.Lock()
	defer flux.mu.Unlock()
	said.WriteString(reconciler.Log() + flux.raw.String() + s.call("GET", "http://"+metrics+"/metrics", "", nil) +
		s.a.Kubectl(s, "-n", system, "get", "configmaps,events", "-o", "yaml").OK(s))
	for _, spelling := range []string{marker, base64.StdEncoding.EncodeToString([]byte(marker[:12])), "77, 65, 82, 75", "0x4d, 0x41, 0x52"} {
		if before, _, found := strings.Cut(said.String(), spelling); found {
			s.Errorf("%s was shown after: %s", spelling, before[max(0, len(before)-400):])
		}
	}
}
