package chaos

import (
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// report is what a pod's container has told the test, by a way that no fault cuts.
type report struct {
	at time.Time
	// pod is the UID at home.
	pod types.UID
	// what is one of the words below, or the name that was called. The text of a call that failed is empty.
	what, text string
}

const (
	started, wrote = "started", "wrote"
	// isNew comes from a pod that was made after the faults, once its calls have been answered.
	isNew = "new"
)

type reports struct {
	mu   sync.Mutex
	list []report
}

func listenForReports(t testing.TB, l *lab.Lab, journal *log.Logger) *reports {
	listener, err := l.Listen("tcp", lab.Gateway+":80")
	must.Succeed(t, err)
	rs := &reports{}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		query := request.URL.Query()
		r := report{time.Now(), types.UID(query.Get("pod")), query.Get("what"), query.Get("text")}
		journal.Printf("pod %.8s: %s: %s", r.pod, r.what, r.text)
		rs.mu.Lock()
		defer rs.mu.Unlock()
		rs.list = append(rs.list, r)
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return rs
}

func (rs *reports) all() []report {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Clip(rs.list)
}
