package webhook_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/webhook"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

// replicasAtHome runs two replicas under the agent's own account. No Service
// leads to them here, so the test calls them as the API server would.
func replicasAtHome(t *testing.T, c *lab.Cluster) {
	objects, _ := rendered.Cluster(t, render.Input{Fleet: rendered.Fleet(t, `
		clusters: {home: {}, far: {}}
		peerings: far: spec: {home: "home", hosts: names: ["far"], agent: runIn: "Host"}
		policies: far: spec: {home: "home", namespaces: ["far"]}
	`)}, "home")
	rendered.Apply(t, c.Client, objects)
	defer rendered.Delete(t, c.Client, objects, "MutatingWebhookConfiguration")

	agent, err := kubernetes.NewForConfig(c.AccountConfig(t, contract.Namespace, contract.AgentName))
	must.Succeed(t, err)
	var addresses []string
	var ready sync.WaitGroup
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must.Succeed(t, err)
		ready.Add(1)
		run(t, webhook.Options{Listener: listener, Local: agent, Ready: ready.Done})
		addresses = append(addresses, listener.Addr().String())
	}

	webhooks := agent.AdmissionregistrationV1().MutatingWebhookConfigurations()
	var bundle string
	post := func(address, home, body string) (status int, err error) {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(bundle))
		caller := http.Client{Transport: &http.Transport{
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: "exclave-agent.exclave-system.svc"},
		}}
		response, err := caller.Post("https://"+address+contract.WebhookPath(home), "application/json", strings.NewReader(body))
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return response.StatusCode, err
	}
	awaitTrust := func(otherThan string) {
		t.Helper()
		lab.Eventually(t, "the home trusts both replicas", func() error {
			live, err := webhooks.Get(t.Context(), contract.WebhookName, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if bundle = string(live.Webhooks[0].ClientConfig.CABundle); bundle == otherThan {
				return errors.New("the bundle has not changed")
			}
			for _, address := range addresses {
				if _, err := post(address, "home", "{}"); err != nil {
					return err
				}
			}
			return nil
		})
	}
	awaitTrust("")
	ready.Wait()

	t.Run("a damaged Secret is replaced", func(t *testing.T) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: contract.Namespace, Name: contract.WebhookName}, StringData: map[string]string{"authority-v1-0.pem": "x"}}
		must.Succeed(t, c.Client.Update(t.Context(), secret))
		awaitTrust(bundle)
	})
	t.Run("a configuration that is made anew gets the bundle", func(t *testing.T) {
		rendered.Delete(t, c.Client, objects, "MutatingWebhookConfiguration")
		rendered.Apply(t, c.Client, objects)
		awaitTrust("")
	})
	t.Run("bad requests are refused", func(t *testing.T) {
		for _, bad := range []struct {
			home, body string
			status     int
		}{
			{"home", "{}", http.StatusBadRequest},
			{"home", "not JSON", http.StatusBadRequest},
			{"home", `{"request":{"kind":{"kind":"Pod"},"object":{"spec":1}}}`, http.StatusBadRequest},
			{"stranger", `{"request":{}}`, http.StatusNotFound},
		} {
			if status, err := post(addresses[0], bad.home, bad.body); status != bad.status {
				t.Errorf("%s for %s: status %d (%v), want %d", bad.body, bad.home, status, err, bad.status)
			}
		}
	})
	t.Run("the agent changes nothing but the bundle", func(t *testing.T) {
		for what, change := range map[string]func(*admissionv1.MutatingWebhook){
			"rules":      func(w *admissionv1.MutatingWebhook) { w.Rules[0].Resources = []string{"secrets"} },
			"namespaces": func(w *admissionv1.MutatingWebhook) { w.NamespaceSelector = nil },
			"service":    func(w *admissionv1.MutatingWebhook) { w.ClientConfig.Service.Name = "another" },
		} {
			lab.Eventually(t, "a change of "+what+" is refused", func() error {
				live, err := webhooks.Get(t.Context(), contract.WebhookName, metav1.GetOptions{})
				must.Succeed(t, err)
				change(&live.Webhooks[0])
				if _, err = webhooks.Update(t.Context(), live, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); !apierrors.IsForbidden(err) {
					return errors.Join(errors.New("it was not"), err)
				}
				return nil
			})
		}
	})
}
