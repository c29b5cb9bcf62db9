// Package kubelet serves the kubelet port of one link's virtual nodes: logs,
// exec, attach, port-forward and resource metrics. It authenticates and
// authorizes every caller at home, as a kubelet does, and reaches only host
// pods that stand for that link's home pods.
package kubelet

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// handler answers requests at the port.
type handler struct {
	link  *link.Link
	guard *guard
	usage *usage
}

func (h *handler) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", h.onPod("log", logQuery))
	for _, method := range []string{"GET ", "POST "} {
		for _, pod := range []string{"/{namespace}/{pod}", "/{namespace}/{pod}/{uid}"} {
			mux.HandleFunc(method+"/exec"+pod+"/{container}", h.onPod("exec", streamQuery))
			mux.HandleFunc(method+"/attach"+pod+"/{container}", h.onPod("attach", streamQuery))
			mux.HandleFunc(method+"/portForward"+pod, h.onPod("portforward", portQuery))
		}
	}
	mux.HandleFunc("GET /metrics/resource", h.metrics)
	mux.HandleFunc("GET "+contract.MetricsPath("{node}"), h.metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if h.guard.allows(w, r, "get", "proxy", h.onlyNode(r)) {
			_, _ = io.WriteString(w, "ok")
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if h.guard.allows(w, r, "get", "proxy", h.onlyNode(r)) {
			http.Error(w, "a virtual node serves logs, exec, attach, port-forward and /metrics/resource", http.StatusNotFound)
		}
	})
	return h.guard.authenticated(mux)
}

// onlyNode names the node of a request that names none. Where the port has
// several it is "", which takes a right over all nodes.
func (h *handler) onlyNode(r *http.Request) string {
	if nodes := h.link.Nodes(); len(nodes) == 1 && r.Context().Value(unroutedKey{}) == nil {
		return nodes[0].Name
	}
	return ""
}

// onPod passes a request on to a subresource of the host pod.
func (h *handler) onPod(subresource string, query queryFunc) http.HandlerFunc {
	// A WebSocket runs commands with a GET, and the right to read must not be enough for that.
	verb := "create"
	if subresource == "log" {
		verb = "get"
	}
	return func(w http.ResponseWriter, r *http.Request) {
		namespace, name, uid := r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("uid")
		pair, found := h.link.Pair(namespace, name)
		var node string
		if found {
			node = pair.Home.NodeName
		} else {
			node = h.onlyNode(r)
		}
		if !h.guard.allows(w, r, verb, "proxy", node) {
			return
		}
		if !found || uid != "" && uid != string(pair.Home.UID) {
			// Unlike a 404's, the text of a 400 reaches the user.
			http.Error(w, fmt.Sprintf("pod %s/%s is not in cluster %s; see its events", namespace, name, h.link.Host.Name), http.StatusBadRequest)
			return
		}
		host, err := h.link.Host.Config()
		if err == nil {
			err = forward(w, r, host, pair.Host, subresource, query(r.URL.Query(), r.PathValue("container")))
		}
		if err != nil {
			reportHostError(w, r, err)
		}
	}
}

func (h *handler) metrics(w http.ResponseWriter, r *http.Request) {
	node := r.PathValue("node")
	subject := node
	if node == "" {
		subject = h.onlyNode(r)
	}
	if !h.guard.allows(w, r, "get", "metrics", subject) {
		return
	}
	if node == "" && r.Context().Value(unroutedKey{}) != nil {
		http.Error(w, "this port serves several links; ask for "+contract.MetricsPath("NODE"), http.StatusBadRequest)
		return
	}
	if node != "" && h.link.Node(node) == nil {
		http.Error(w, fmt.Sprintf("node %q is not served here", node), http.StatusNotFound)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), scrapeTimeout)
	defer cancel()
	families, err := h.usage.of(ctx, node, h.link.Pairs())
	if err != nil {
		h.link.Log.Warn("cannot read resource metrics in the host", "error", err)
	}
	if families == nil {
		http.Error(w, "reading resource metrics in the host: "+err.Error(), http.StatusBadGateway)
		return
	}
	writeMetrics(w, families)
}
