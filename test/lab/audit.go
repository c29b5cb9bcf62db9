package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

// Request is one request in an API server's audit log.
type Request struct {
	// Verb is RBAC's: get, list, watch, create, update, patch, delete or deletecollection.
	Verb, User string
	// As is the user that User impersonated, if any.
	As string
	// Resource is empty for discovery and other paths that name none.
	Group, Resource, Subresource, Namespace, Name string

	URI    string
	DryRun bool
	Code   int
	Time   time.Time
}

func (r Request) String() string { return fmt.Sprintf("%s %s %s: %d", r.User, r.Verb, r.URI, r.Code) }

// Requests are in the order in which they were answered.
type Requests []Request

// Where keeps the requests that match.
func (rs Requests) Where(match func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !match(r) })
}

// By keeps one user's requests.
func (rs Requests) By(user string) Requests {
	return rs.Where(func(r Request) bool { return r.User == user })
}

// To keeps the requests for those resources, such as "configmaps".
func (rs Requests) To(resources ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(resources, r.Resource) })
}

// Writes keeps the requests that asked for a real change, whether or not they made one.
func (rs Requests) Writes() Requests {
	return rs.Where(func(r Request) bool {
		return !r.DryRun && slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
	})
}

func (rs Requests) String() string {
	var lines strings.Builder
	for _, r := range rs {
		fmt.Fprintf(&lines, "\n\t%s", r)
	}
	return lines.String()
}

// Audit returns the requests that began after since; the zero time gives all.
// Those of the test's administrator and of Kubernetes itself are not recorded.
func (c *Cluster) Audit(t testing.TB, since time.Time) Requests {
	t.Helper()
	all, err := c.audit.read(filepath.Join(c.dir, "audit.log"))
	must.Succeed(t, err)
	return all.Where(func(r Request) bool { return !r.Time.Before(since) })
}

// auditLog decodes each line once, because tests poll a log that only grows.
type auditLog struct {
	mu       sync.Mutex
	offset   int
	seen     map[string]bool // a watch is logged as it starts, and again as it ends
	requests Requests
}

func (a *auditLog) read(path string) (Requests, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	log, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	if a.seen == nil {
		a.seen = map[string]bool{}
	}
	for line := range bytes.Lines(log[a.offset : bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			AuditID, Verb, RequestURI string
			User, ImpersonatedUser    struct{ Username string }
			ObjectRef                 struct{ APIGroup, Resource, Subresource, Namespace, Name string }
			ResponseStatus            struct{ Code int }
			RequestReceivedTimestamp  time.Time
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		a.offset += len(line)
		if a.seen[event.AuditID] {
			continue
		}
		a.seen[event.AuditID] = true
		ref := event.ObjectRef
		a.requests = append(a.requests, Request{
			Verb: event.Verb, User: event.User.Username, As: event.ImpersonatedUser.Username,
			Group: ref.APIGroup, Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
			URI: event.RequestURI, DryRun: strings.Contains(event.RequestURI, "dryRun=All"),
			Code: event.ResponseStatus.Code, Time: event.RequestReceivedTimestamp,
		})
	}
	return a.requests, nil
}
