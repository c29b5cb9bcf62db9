package stream_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func (w *world) tokens(t *testing.T) {
	run := func(name string, annotations map[string]string) *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "work", Name: name, Annotations: annotations},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "none"}}},
		}
		lab.Eventually(t, "pod "+name, func() error { return w.home.Client.Create(t.Context(), pod) })
		return pod
	}
	pod := run("step", nil)
	secrets, name := w.host.Clientset.CoreV1().Secrets("home-work"), "exclave-token-"+string(pod.UID)
	var token string
	renewed := func(what string) {
		t.Helper()
		lab.Eventually(t, what, func() error {
			secret, err := secrets.Get(t.Context(), name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			for _, now := range secret.Data {
				if string(now) != token {
					token = string(now)
					return nil
				}
			}
			return errors.New("the token is the same")
		})
		review, err := w.home.Clientset.AuthenticationV1().TokenReviews().Create(t.Context(),
			&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
		must.Succeed(t, err)
		if bound := review.Status.User.Extra["authentication.kubernetes.io/pod-uid"]; len(bound) != 1 || bound[0] != string(pod.UID) {
			t.Fatalf("%s is not bound to the home pod: %+v", what, review.Status)
		}
	}
	renewed("the first token")
	lab.Eventually(t, "the host pod", func() error {
		return w.home.Kubectl(t, "wait", "pod/step", "--namespace=work", "--for=jsonpath={.status.phase}=Running", "--timeout=0").Err()
	})

	objects := func(c *lab.Cluster) string {
		return c.Kubectl(t, "get", "pods,podtemplates,configmaps,events", "--all-namespaces", "--output=yaml").OK(t)
	}
	if strings.Contains(w.agent.Log()+objects(w.home)+objects(w.host), token) {
		t.Error("the token is somewhere other than its Secret")
	}

	must.Succeed(t, secrets.Delete(t.Context(), name, metav1.DeleteOptions{}))
	renewed("the token of a Secret that was deleted")
	w.home.Kubectl(t, "annotate", "pod/step", "--namespace=work", "exclave.dev/token-refresh=5s").OK(t)
	renewed("the token after its refresh time")

	w.home.Kubectl(t, "delete", "pod/step", "--namespace=work", "--wait=false").OK(t)
	lab.Eventually(t, "the Secret to go with its pod", func() error {
		if _, err := secrets.Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(err, errors.New("it is still there"))
		}
		return nil
	})

	run("hasty", map[string]string{"exclave.dev/token-refresh": "soon"})
	lab.Eventually(t, "the reason on a pod with a bad refresh time", func() error {
		if described := w.home.Kubectl(t, "describe", "pod/hasty", "--namespace=work"); !strings.Contains(described.Stdout, "make it a duration") {
			return fmt.Errorf("%s", described)
		}
		return nil
	})
	w.host.Kubectl(t, "get", "pod/hasty", "--namespace=home-work").Exits(t, 1)
}
