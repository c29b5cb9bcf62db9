package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// trouble is what a gateway can do. All but a cut strike every other request or so.
type trouble int

const (
	cut trouble = iota
	throttled
	failing
	// forgetful passes a write on, and then breaks off or says that it timed out.
	forgetful
)

var errLost = errors.New("the reply is lost")

// gateway is one process's way to one API server. The process's own token passes through it.
type gateway struct {
	*wire
	w                *world
	cluster, process string
	role             role
	proxy            *httputil.ReverseProxy
	troubles         [forgetful + 1]atomic.Bool
	// cutAtCreation begins a cut with the next request for a pod.
	cutAtCreation atomic.Bool
	// conflictsAt is a path at which every request gets a conflict, or nil.
	conflictsAt atomic.Pointer[string]
	// creations counts the answers to such requests, and created those that say yes.
	creations, created atomic.Int32
}

func newGateway(w *world, c *lab.Cluster, process string, of role) *gateway {
	target, err := url.Parse(c.Config.Host)
	podtest.Must(w, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	podtest.Must(w, err)
	g := &gateway{w: w, cluster: c.Name, process: process, role: of}
	g.proxy = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport,
		ModifyResponse: g.answer, ErrorHandler: breakOff, ErrorLog: log.New(io.Discard, "", 0),
	}
	g.wire = newWire(w, c, g)
	return g
}

// begin reports false if the gateway has that trouble already.
func (g *gateway) begin(t trouble) bool {
	began := g.troubles[t].CompareAndSwap(false, true)
	if began && t == cut {
		g.cut()
	}
	return began
}

func (g *gateway) end(t trouble) {
	if t == cut {
		g.mend()
	}
	g.troubles[t].Store(false)
}

func (g *gateway) strikes(t trouble, count string) bool {
	struck := g.troubles[t].Load() && rand.IntN(2) == 0
	if struck {
		g.w.tally.Add(count)
	}
	return struck
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if createsPod(r) && g.cutAtCreation.CompareAndSwap(true, false) {
		g.begin(cut)
	}
	waited := g.await(r.Context())
	switch {
	case r.Context().Err() != nil:
	case ptr.Deref(g.conflictsAt.Load(), "") == r.URL.Path:
		refuse(w, http.StatusConflict, "Conflict")
	case g.strikes(throttled, "(requests answered 429)"):
		if rand.IntN(2) == 0 {
			w.Header().Set("Retry-After", "1")
		}
		refuse(w, http.StatusTooManyRequests, "TooManyRequests")
	case g.strikes(failing, "(requests answered 500)"):
		refuse(w, http.StatusInternalServerError, "InternalError")
	default:
		if waited && r.Method != http.MethodGet {
			g.w.judge.excuses.deliveredLate(g.cluster, path.Base(r.URL.Path))
			g.w.journal.Printf("%s to %s: %s %s was held by a cut", g.process, g.cluster, r.Method, r.URL.Path)
		}
		g.proxy.ServeHTTP(w, r)
	}
}

func (g *gateway) answer(response *http.Response) (err error) {
	r := response.Request
	if r.Method == http.MethodGet {
		return nil
	}
	g.w.requests.add(g.role, g.cluster, response)
	if createsPod(r) {
		if response.StatusCode == http.StatusCreated {
			g.created.Add(1)
		}
		g.creations.Add(1)
	}
	if response.StatusCode < http.StatusMultipleChoices && g.strikes(forgetful, "(writes whose reply was lost)") {
		err = errLost
	}
	if path.Base(path.Dir(r.URL.Path)) != "leases" {
		g.w.journal.Printf("%s to %s: %s %s: %d, lost: %t", g.process, g.cluster, r.Method, r.URL.Path, response.StatusCode, err != nil)
	}
	return err
}

func createsPod(r *http.Request) bool {
	return r.Method == http.MethodPost && path.Base(r.URL.Path) == "pods"
}

func breakOff(w http.ResponseWriter, _ *http.Request, err error) {
	if errors.Is(err, errLost) && rand.IntN(2) == 0 {
		refuse(w, http.StatusGatewayTimeout, "Timeout")
	} else if !errors.Is(err, context.Canceled) {
		panic(http.ErrAbortHandler)
	}
}

func refuse(w http.ResponseWriter, code int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": "the test's %d"}`, code, reason, code)
}
