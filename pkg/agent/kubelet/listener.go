package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Listener is a TCP port that serves some links of one home, and is open while it
// has any. Links share one because a managed control plane can dial only the
// kubelet's own port. Its zero value is ready to use.
type Listener struct {
	// first is the member whose certificate the port serves.
	first   watched.Value[*member]
	members atomic.Pointer[[]*member]

	mu      sync.Mutex // guards changes of members, and what follows
	server  *http.Server
	address *net.TCPAddr
	serving sync.WaitGroup
}

// member is one link's share of a Listener.
type member struct {
	link         *link.Link
	routes       http.Handler
	certificates *certificates
	// ctx ends the member's open requests when it leaves.
	ctx context.Context
}

// join serves a member until leave is called, and returns where. It calls open if the port is closed.
func (l *Listener) join(m *member, open func() (net.Listener, error)) (address *net.TCPAddr, leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server == nil {
		socket, err := open()
		if err != nil {
			return nil, nil, err
		}
		server := &http.Server{
			Handler:           http.HandlerFunc(l.route),
			TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert, GetCertificate: l.certificate},
			ReadHeaderTimeout: 30 * time.Second,
			IdleTimeout:       90 * time.Second,
			ErrorLog:          slog.NewLogLogger(m.link.Log.Handler(), slog.LevelDebug),
		}
		l.server, l.address = server, socket.Addr().(*net.TCPAddr)
		l.serving.Go(func() {
			if err := server.ServeTLS(socket, "", ""); !errors.Is(err, http.ErrServerClosed) {
				m.link.Log.Error("the kubelet port has stopped", "error", err)
			}
		})
	}
	l.setMembers(append(slices.Clone(l.list()), m))
	return l.address, func() { l.leave(m) }, nil
}

func (l *Listener) leave(m *member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setMembers(slices.DeleteFunc(slices.Clone(l.list()), func(other *member) bool { return other == m }))
	if len(l.list()) == 0 {
		_ = l.server.Close()
		l.serving.Wait()
		l.server = nil
	}
}

// setMembers puts first the oldest member whose Peering names a certificate, or else the oldest.
func (l *Listener) setMembers(members []*member) {
	l.members.Store(&members)
	var first *member
	if len(members) > 0 {
		first = members[max(0, slices.IndexFunc(members, func(m *member) bool { return m.certificates.from != contract.Certificate{} }))]
	}
	l.first.Set(first)
}

func (l *Listener) list() []*member {
	if members := l.members.Load(); members != nil {
		return *members
	}
	return nil
}

func (l *Listener) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if first, _ := l.first.Get(); first != nil {
		return first.certificates.get(hello.Context())
	}
	return nil, errors.New("the port is closing")
}

// route hands a request to the link of the node that it is about.
func (l *Listener) route(w http.ResponseWriter, r *http.Request) {
	members := l.list()
	if len(members) == 0 {
		http.Error(w, "the port is closing", http.StatusServiceUnavailable)
		return
	}
	about := subjectOf(r)
	at := slices.IndexFunc(members, func(m *member) bool { return about.belongsTo(m.link) })
	if at < 0 && len(members) > 1 {
		r = r.WithContext(context.WithValue(r.Context(), unroutedKey{}, true))
	}
	// The links have one home, so any of them can judge the caller of a request that is for none.
	m := members[max(at, 0)]
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	m.routes.ServeHTTP(w, r.WithContext(ctx))
}

// unroutedKey marks a request that could be for any of several links.
type unroutedKey struct{}

// subject is the pod or the node that a request is about, as far as it says.
type subject struct{ namespace, pod, node string }

func subjectOf(r *http.Request) subject {
	path := strings.Split(r.URL.Path, "/")
	switch {
	case len(path) > 2 && path[1] == "nodes":
		return subject{node: path[2]}
	case len(path) > 3 && slices.Contains([]string{"containerLogs", "exec", "attach", "portForward"}, path[1]):
		return subject{namespace: path[2], pod: path[3]}
	}
	// The API server's proxy for nodes passes on the path that it was asked for.
	rest, _ := strings.CutPrefix(r.Header.Get("X-Forwarded-Uri"), "/api/v1/nodes/")
	node, _, _ := strings.Cut(rest, "/")
	return subject{node: node}
}

func (s subject) belongsTo(l *link.Link) bool {
	if pod := l.HomePods.Get(s.namespace, s.pod); pod != nil {
		return l.Node(pod.NodeName) != nil
	}
	return l.Node(s.node) != nil
}

// listenFrom opens the first free port from the one given.
func listenFrom(address string, first int) (net.Listener, error) {
	const tries = 5000
	if address == "" {
		return nil, errors.New("the agent has no address; give it --address")
	}
	for port := first; ; port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if errors.Is(err, syscall.EADDRNOTAVAIL) {
			// The address is not this machine's own, but one that is forwarded to it.
			listener, err = net.Listen("tcp", ":"+strconv.Itoa(port))
		}
		if !errors.Is(err, syscall.EADDRINUSE) || port == first+tries {
			return listener, err
		}
	}
}
