package kubelet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/relay"
)

// forward passes a request to the host API server. An API server and a kubelet
// speak the same streaming protocols, so once a connection is upgraded its bytes
// cross untouched, and terminals, their resizing and exit codes come with them.
func forward(w http.ResponseWriter, r *http.Request, host *rest.Config, pod *cluster.Pod, subresource string, query url.Values) error {
	target, err := relay.PodURL(host, pod.Namespace, pod.Name, subresource)
	if err != nil {
		return err
	}
	transport, err := relay.UpgradeTransport(host)
	if err != nil {
		return err
	}
	target.RawQuery = query.Encode()
	proxy := httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL, request.Out.Host = target, ""
			request.Out.Header = protocolHeaders(request.Out.Header)
		},
		ModifyResponse: asHostError,
		ErrorHandler:   reportHostError,
		// All that it would log is that one side hung up.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// protocolHeaders keeps what negotiates a stream. The caller's credentials stay at home.
func protocolHeaders(all http.Header) http.Header {
	kept := http.Header{}
	for name, values := range all {
		if name == httpstream.HeaderConnection || name == httpstream.HeaderUpgrade ||
			name == httpstream.HeaderProtocolVersion || strings.HasPrefix(name, "Sec-Websocket-") {
			kept[name] = values
		}
	}
	return kept
}

// hostError is a refusal by the host API server.
type hostError struct {
	code    int
	message string
}

func (e *hostError) Error() string { return e.message }

// asHostError unwraps a Status, since the home API server expects a kubelet's plain text.
func asHostError(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	status := metav1.Status{Message: string(body)}
	_ = json.Unmarshal(body, &status)
	if response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusNotFound {
		return &hostError{code: response.StatusCode, message: status.Message}
	}
	// The host's 401 or 403 is about the link, and must not read as one about the caller.
	return fmt.Errorf("%s: %s", response.Status, status.Message)
}

func reportHostError(w http.ResponseWriter, _ *http.Request, err error) {
	if refusal, ok := errors.AsType[*hostError](err); ok {
		http.Error(w, refusal.message, refusal.code)
		return
	}
	// Of all the server errors, the home API server passes on the text of this one alone.
	http.Error(w, "asking the host: "+err.Error(), http.StatusInternalServerError)
}

// queryFunc turns a kubelet's query into an API server's.
type queryFunc func(kubelet url.Values, container string) url.Values

func logQuery(kubelet url.Values, container string) url.Values {
	query := url.Values{"container": {container}}
	for _, name := range []string{"follow", "previous", "timestamps", "sinceSeconds", "sinceTime", "tailLines", "limitBytes", "stream"} {
		if value := kubelet.Get(name); value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func streamQuery(kubelet url.Values, container string) url.Values {
	query := url.Values{"container": {container}, "command": kubelet[corev1.ExecCommandParam]}
	for from, to := range map[string]string{
		corev1.ExecStdinParam: "stdin", corev1.ExecStdoutParam: "stdout", corev1.ExecStderrParam: "stderr", corev1.ExecTTYParam: "tty",
	} {
		if kubelet.Get(from) == "1" {
			query.Set(to, "true")
		}
	}
	return query
}

func portQuery(kubelet url.Values, _ string) url.Values {
	if ports := kubelet[corev1.PortHeader]; len(ports) > 0 {
		return url.Values{"ports": {strings.Join(ports, ",")}}
	}
	return nil
}
