package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

const requestTimeout = 15 * time.Second

// errRejected is a fault of one event, which sending it again would not mend.
var errRejected = errors.New("the receiver rejected it")

// receiver posts events as Flux's recorder does. That one gives up by itself, and does not say when it has.
type receiver struct {
	address, hostname string
	client            *http.Client
}

func newReceiver(address string) (*receiver, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the events address %q is not a URL like http://notification-controller.flux-system.svc.cluster.local./", address)
	}
	hostname, _ := os.Hostname() // It only labels the events.
	return &receiver{address: address, hostname: hostname, client: &http.Client{Timeout: requestTimeout, CheckRedirect: keepPosting}}, nil
}

// keepPosting follows no redirect that drops the body, as its answer would read as a delivery.
func keepPosting(next *http.Request, via []*http.Request) error {
	if next.Method != http.MethodPost || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (r *receiver) post(ctx context.Context, event *pending) error {
	body, err := json.Marshal(r.encode(event))
	if err != nil {
		return fmt.Errorf("%w: %w", errRejected, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection is used again
	switch code := response.StatusCode; {
	case code/100 == 2, code == http.StatusTooManyRequests: // 429 is Flux's answer to an event that it has already.
		return nil
	case code == http.StatusBadRequest, code == http.StatusRequestEntityTooLarge, code == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with %s", errRejected, response.Status)
	}
	return fmt.Errorf("the receiver answered %s", response.Status)
}

// objectName is the name that an Alert selects. No cluster's name has a dot, so no two subjects share one.
func (s subject) objectName() string {
	if s.app != "" {
		return "exclave-" + s.cluster + "." + s.app
	}
	return "exclave-" + cmp.Or(s.cluster, "fleet")
}

func (r *receiver) encode(event *pending) eventv1.Event {
	encoded := eventv1.Event{
		// An Alert accepts only Flux's own kinds.
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "exclave.dev/v1alpha1", Kind: "Kustomization", Namespace: contract.Namespace, Name: event.subject().objectName(),
		},
		Severity: eventv1.EventSeverityInfo, Timestamp: metav1.NewTime(event.at),
		Reason: event.Reason, Action: "Reconcile", Message: event.Message,
		Metadata:            map[string]string{"exclave.dev/token": event.Token},
		ReportingController: "exclave", ReportingInstance: r.hostname,
	}
	if event.Failure {
		encoded.Severity = eventv1.EventSeverityError
	}
	if event.merged > 0 {
		encoded.Message += fmt.Sprintf(" (the last of %d like it)", event.merged+1)
	}
	if event.App != "" {
		encoded.Metadata["exclave.dev/app"] = event.App
	}
	if event.Revision != "" {
		encoded.Metadata["exclave.dev/revision"] = event.Revision
	}
	if _, commit, ok := strings.Cut(event.Revision, "sha1:"); ok {
		encoded.Metadata["event.toolkit.fluxcd.io/commit"] = commit
	}
	return encoded
}
