package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/must"
)

// exchange is a request that a script expects, and its answer.
type exchange struct {
	asked string
	code  int
	body  string
	err   error
	// redialled is true if it comes on a new connection.
	redialled bool
}

// script stands in for the ways in which an API server can end a watch. Real ones are in the integration tests.
type script struct {
	t    *testing.T
	rest []exchange
	over context.CancelFunc
	conn net.Conn
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	query := r.URL.Query()
	asked := "list " + query.Get("continue") + query.Get("resourceVersion")
	if !query.Has("limit") {
		asked += "whole"
	}
	if query.Has("sendInitialEvents") {
		asked = "stream " + query.Get("resourceVersion")
	} else if query.Has("watch") {
		asked = "watch " + query.Get("resourceVersion")
	}
	next := s.rest[0]
	if strings.TrimSpace(asked) != next.asked || r.URL.Path != "/api/v1/namespaces/shop/secrets" || query.Get("labelSelector") != "a=b" {
		s.t.Errorf("it asked for %s, want %s", r.URL, next.asked)
	}
	s.rest = s.rest[1:]
	if len(s.rest) == 0 {
		s.over()
		return nil, context.Canceled
	}
	if next.err != nil {
		return nil, next.err
	}
	if s.conn == nil || next.redialled {
		s.conn, _ = net.Pipe()
	}
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: s.conn})
	}
	return &http.Response{StatusCode: max(next.code, http.StatusOK), Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

// diary is a store that notes its calls.
type diary []string

func (d *diary) note(call string, items ...any) error {
	for _, item := range items {
		call += " " + item.(*unstructured.Unstructured).GetResourceVersion()
	}
	*d = append(*d, call)
	return nil
}

func (d *diary) Add(item any) error                  { return d.note("add", item) }
func (d *diary) Update(item any) error               { return d.note("update", item) }
func (d *diary) Delete(item any) error               { return d.note("delete", item) }
func (d *diary) Replace(items []any, _ string) error { return d.note("replace", items...) }
func (*diary) Resync() error                         { return nil }

func TestFollow(t *testing.T) {
	object := func(version int) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","resourceVersion":"%d"}}`, version)
	}
	event := func(kind string, version int) string {
		return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", kind, object(version))
	}
	page := func(version, next string, item int) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"SecretList","metadata":{"resourceVersion":%q,"continue":%q},"items":[%s]}`, version, next, object(item))
	}
	const (
		listed  = `{"type":"BOOKMARK","object":{"apiVersion":"v1","kind":"Secret","metadata":{"resourceVersion":"5","annotations":{"k8s.io/initial-events-end":"true"}}}}`
		expired = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`
		busy    = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"TooManyRequests","code":429}}`
	)
	noStreaming := exchange{asked: "stream", code: http.StatusUnprocessableEntity}
	for name, c := range map[string]struct {
		script []exchange
		want   []string
	}{
		"a watch goes on from the last event": {[]exchange{
			{asked: "stream", body: event("ADDED", 2) + event("ADDED", 1) + listed + event("MODIFIED", 6) + event("DELETED", 7)},
			{asked: "watch 7", body: event("ADDED", 8) + event("BOOKMARK", 9) + `{"type":"ADDED","obj`}, {asked: "watch 9"},
		}, []string{"replace 2 1", "update 6", "delete 7", "add 8"}},
		"a server that cannot stream is listed": {[]exchange{
			noStreaming, {asked: "list", body: page("5", "more", 1)}, {asked: "list more", body: page("5", "", 2)}, {asked: "watch 5"},
		}, []string{"replace 1 2"}},
		"a stream that is cut short is no list": {[]exchange{
			{asked: "stream", body: event("ADDED", 1)}, {asked: "list", body: page("5", "", 2)}, {asked: "watch 5"},
		}, []string{"replace 2"}},
		"nor is one that has no end": {[]exchange{
			{asked: "stream", body: event("ADDED", 1) + event("DELETED", 2) + listed}, {asked: "list"},
		}, nil},
		"nor are some of the pages": {[]exchange{
			noStreaming, {asked: "list", body: page("5", "more", 1)}, {asked: "list more", code: http.StatusInternalServerError}, {asked: "stream"},
		}, []string{"failed"}},
		"a version that has expired calls for a list": {[]exchange{
			{asked: "stream", body: listed + event("ADDED", 6) + expired}, {asked: "stream"},
		}, []string{"replace", "add 6"}},
		"so does an event that cannot be read": {[]exchange{
			{asked: "stream", body: listed + event("ADDED", 6) + `{"type":"ADDED"}`}, {asked: "stream"},
		}, []string{"replace", "add 6"}},
		"and a watch that ends at once": {[]exchange{{asked: "stream", body: listed}, {asked: "stream"}}, []string{"replace"}},
		"and one that began at no version": {[]exchange{
			noStreaming, {asked: "list", body: page("", "", 1)}, {asked: "watch", body: event("ADDED", 1)}, {asked: "stream"},
		}, []string{"replace 1", "add 1"}},
		"a busy server is spared a list": {[]exchange{
			{asked: "stream", body: busy}, {asked: "stream", body: listed + busy}, {asked: "watch 5", code: http.StatusTooManyRequests},
			{asked: "watch 5", body: event("ADDED", 6)}, {asked: "watch 6"},
		}, []string{"replace", "add 6"}},
		"an outage is waited out, and may have hidden a restore": {[]exchange{
			{asked: "stream", body: listed + event("ADDED", 6)},
			{asked: "watch 6", err: io.EOF}, {asked: "watch 6", err: syscall.ECONNREFUSED}, {asked: "watch 6", body: event("ADDED", 7)}, {asked: "stream"},
		}, []string{"replace", "add 6"}},
		"so may a connection that broke": {[]exchange{
			{asked: "stream", body: listed + event("ADDED", 6)}, {asked: "watch 6", redialled: true, body: event("ADDED", 7)}, {asked: "stream"},
		}, []string{"replace", "add 6"}},
		"pages that expire are asked for whole": {[]exchange{
			noStreaming, {asked: "list", body: page("5", "more", 1)},
			{asked: "list more", code: http.StatusGone, body: `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`},
			{asked: "list whole", body: page("7", "", 2)}, {asked: "watch 7"},
		}, []string{"replace 2"}},
		"a refused watch is told, after its list": {[]exchange{
			{asked: "stream", code: http.StatusForbidden}, {asked: "list", body: page("5", "", 1)}, {asked: "watch 5", code: http.StatusForbidden}, {asked: "stream"},
		}, []string{"replace 1", "failed"}},
		"so is any other error": {[]exchange{
			{asked: "stream", err: errors.ErrUnsupported}, {asked: "list", err: errors.ErrUnsupported}, {asked: "stream"},
		}, []string{"failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, over := context.WithTimeout(t.Context(), time.Hour)
				defer over()
				server := &script{t: t, rest: c.script, over: over}
				client, err := (&Client{Config: &rest.Config{Host: "https://127.0.0.1", QPS: -1}}).over(server)
				must.Succeed(t, err)
				var got diary
				client.Follow(ctx, Selection{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: "shop", Labels: "a=b"}, &got, func(error) { _ = got.note("failed") })
				if !slices.Equal(got, c.want) || len(server.rest) > 0 {
					t.Errorf("got %q, want %q; %d requests were not made", got, c.want, len(server.rest))
				}
			})
		})
	}
}
