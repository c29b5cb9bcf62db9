package stream_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const (
	tokenFile = "/var/run/secrets/kubernetes.io/serviceaccount/token"
	executor  = "system:serviceaccount:pipelines:executor"
	whoami    = "kubectl auth whoami --output=jsonpath={.status.userInfo.username}"
)

// user returns whom a cluster takes a token for, or "" if it refuses it.
func user(t *testing.T, c *lab.Cluster, token string, audiences ...string) string {
	t.Helper()
	review, err := c.Clientset.AuthenticationV1().TokenReviews().Create(t.Context(),
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}, metav1.CreateOptions{})
	must.Succeed(t, err)
	return review.Status.User.Username
}

func (w *world) access(t *testing.T) {
	t.Run("Home gives the home's rights and no more", func(t *testing.T) {
		p := w.step
		lab.Eventually(t, "the API proxy", func() error { return has(p.sh(t, whoami), executor) })
		p.sh(t, "kubectl create configmap result --from-literal=loss=0.1").OK(t)
		equal(t, "the ConfigMap at home", p.kubectl(t, "get", "configmap", "result", "--output=jsonpath={.data.loss}").OK(t), "0.1")
		must.Succeed(t, has(p.in(w.gpu).kubectl(t, "get", "configmap", "result"), "NotFound"))
		must.Succeed(t, has(p.sh(t, "kubectl create secret generic s --from-literal=a=b"), `"`+executor+`" cannot create resource "secrets"`))
		must.Succeed(t, has(p.sh(t, "kubectl get secrets"), "Forbidden"))
	})

	t.Run("Home answers to every spelling", func(t *testing.T) {
		for _, name := range []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"} {
			equal(t, "the user at "+name, w.step.sh(t, "KUBERNETES_SERVICE_HOST="+name+" "+whoami).OK(t), executor)
		}
	})

	t.Run("Home works in every placement", func(t *testing.T) {
		for _, p := range []pod{w.report, w.job, w.guest} {
			lab.Eventually(t, p.name+" to reach home", func() error {
				return has(p.sh(t, whoami), "system:serviceaccount:"+p.namespace+":default")
			})
		}
	})

	t.Run("Home tokens rotate, and die with their pod", func(t *testing.T) {
		p := w.run(t, pod{w.control, "pipelines", "brief"}, "executor", greeter)
		lab.Eventually(t, "the pod", func() error { return p.sh(t, "true").Err() })
		first, vault := p.sh(t, "cat "+tokenFile).OK(t), p.sh(t, "cat /vault/token").OK(t)
		equal(t, "the user at home", user(t, w.control, first), executor)
		equal(t, "the user in the host", user(t, w.gpu, first), "")
		equal(t, "the user for the other audience", user(t, w.control, vault, "vault"), executor)
		equal(t, "that token's user at the API server", user(t, w.control, vault), "")

		p.kubectl(t, "annotate", "pod", p.name, "exclave.dev/token-refresh=5s").OK(t)
		var second string
		lab.Eventually(t, "new tokens in the pod", func() error {
			if second = p.sh(t, "cat "+tokenFile).OK(t); second == first || p.sh(t, "cat /vault/token").OK(t) == vault {
				return errors.New("a token is still the first")
			}
			return nil
		})
		equal(t, "the new token's user", p.sh(t, whoami).OK(t), executor)

		p.kubectl(t, "delete", "pod", p.name).OK(t)
		lab.Eventually(t, "home to refuse both", func() error {
			if still := user(t, w.control, first) + user(t, w.control, second); still != "" {
				return errors.New("accepted as " + still)
			}
			return nil
		})
	})

	t.Run("Host gives the mirrored rights", func(t *testing.T) {
		p := w.till
		p.sh(t, "kubectl create configmap receipt").OK(t)
		p.in(w.store).kubectl(t, "get", "configmap", "receipt").OK(t)
		must.Succeed(t, has(p.kubectl(t, "get", "configmap", "receipt"), "NotFound"))
		must.Succeed(t, has(p.sh(t, "kubectl get secrets"), "Forbidden"))
		equal(t, "the user at home", user(t, w.control, p.sh(t, "cat "+tokenFile).OK(t)), "")
		equal(t, "the user for the other audience", user(t, w.store, p.sh(t, "cat /vault/token").OK(t), "vault"), "system:serviceaccount:checkout:till")
	})

	t.Run("None gives no token", func(t *testing.T) {
		lab.Eventually(t, "the pod", func() error { return w.sealed.sh(t, "true").Err() })
		equal(t, "the token files", w.sealed.sh(t, "find /var/run/secrets /vault -name token").OK(t), "")
		equal(t, "the API server's name", w.sealed.sh(t, "echo $KUBERNETES_SERVICE_HOST").OK(t), "\n")
	})
}

// attaching port-forwards with each of two links' tokens, in the host that they share.
func (w *world) attaching(t *testing.T) {
	system := pod{home: w.gpu, namespace: "exclave-system"}
	const own, other = "front-to-gpu-east", "control-to-gpu-east"
	token := "--token=" + strings.TrimSpace(system.kubectl(t, "create", "token", "exclave-link-"+own).OK(t))
	forward := func(link string) lab.Result {
		return system.kubectl(t, token, "get", "--raw=/api/v1/namespaces/exclave-system/pods/relay-"+link+"-0/portforward")
	}
	must.Succeed(t, has(forward(own), "Upgrade request required"))
	must.Succeed(t, has(forward(other), "Forbidden"))

	// The attach port cannot be reached from the pod network, though its neighbour can.
	ip := pod{w.gpu, "exclave-system", "relay-" + other + "-0"}.field(t, ".status.podIP")
	for port, open := range map[int]bool{6443: true, 7070: false} {
		conn, err := w.gpu.Dial(t.Context(), "tcp", fmt.Sprint(ip, ":", port))
		if err == nil {
			_ = conn.Close()
		}
		if open != (err == nil) {
			t.Errorf("dialling the relay's port %d: got %v", port, err)
		}
	}
}
