package resume_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/kube/resume"
	"github.com/exclave-dev/exclave/test/must"
)

// The server is a stand-in that ends every watch at once. test/e2e/chaos restores a real etcd.
func TestAWatchIsResumedUnlessItBroke(t *testing.T) {
	const early, onTime = 300, 0
	for _, c := range []struct {
		name string
		// timeout is the first watch's. refusal, if any, is the answer to a try in between.
		timeout       int64
		newConnection bool
		refusal       int
		next          metav1.ListOptions
		wantList      bool
	}{
		{name: "a proxy ended it early", timeout: early},
		{name: "it ran its time, and the connection is new", timeout: onTime, newConnection: true},
		{name: "the server was busy", timeout: early, refusal: http.StatusTooManyRequests},
		{name: "its connection broke", timeout: early, newConnection: true, wantList: true},
		{name: "the server behind a proxy was away", timeout: early, refusal: http.StatusBadGateway, wantList: true},
		{name: "the next one lists anyway", timeout: early, newConnection: true, next: metav1.ListOptions{SendInitialEvents: new(true)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var refusal atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if code := refusal.Swap(0); code != 0 {
					w.WriteHeader(int(code))
				} else if !r.URL.Query().Has("watch") {
					_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList"}`)
				}
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			core, err := corev1client.NewForConfigAndClient(&rest.Config{Host: server.URL}, server.Client())
			must.Succeed(t, err)
			source := resume.Safely(cache.NewListWatchFromClient(core.RESTClient(), "pods", "", fields.Everything()))
			list := func() {
				_, err := source.ListWithContext(t.Context(), metav1.ListOptions{})
				must.Succeed(t, err)
			}
			expires := func(options metav1.ListOptions) bool {
				options.ResourceVersion, options.TimeoutSeconds = "7", &c.timeout
				events, err := source.WatchWithContext(t.Context(), options)
				if err != nil {
					return false
				}
				defer events.Stop()
				event := <-events.ResultChan()
				return event.Type == watch.Error && apierrors.IsResourceExpired(apierrors.FromObject(event.Object))
			}

			list()
			if expires(metav1.ListOptions{}) {
				t.Fatal("the watch after a list has expired")
			}
			if c.newConnection {
				server.Client().CloseIdleConnections()
			}
			if c.refusal != 0 {
				refusal.Store(int64(c.refusal))
				expires(metav1.ListOptions{})
			}
			if got := expires(c.next); got != c.wantList {
				t.Errorf("it asks for a list: %t", got)
			}
			list()
			if expires(metav1.ListOptions{}) {
				t.Error("the watch after another list has expired")
			}
		})
	}
}
