package chaos

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
)

// request is one attempt to change or delete an object. etcd never sees one that admission
// refuses, or that changes nothing, so a missing guard can hide behind either.
type request struct {
	id
	by     role
	method string
	status int
	seen   time.Time
}

func (r request) String() string {
	return fmt.Sprintf("%s %s got a %s from the %s, answered %d", faults.Clock(r.seen), r.id, r.method, r.by, r.status)
}

var objectPath = regexp.MustCompile(`^/api/v1/namespaces/([^/]+)/(configmaps|secrets)/([^/]+)$`)

// requestLog holds those for ConfigMaps and Secrets.
type requestLog struct {
	mu       sync.Mutex
	requests []request
}

func (l *requestLog) add(by role, cluster string, response *http.Response) {
	parts := objectPath.FindStringSubmatch(response.Request.URL.Path)
	if parts == nil {
		return
	}
	at := id{cluster, map[string]string{"configmaps": configMap, "secrets": secret}[parts[2]], parts[1], parts[3]}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, request{at, by, response.Request.Method, response.StatusCode, time.Now()})
}

func (l *requestLog) since(start time.Time) []request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.requests), func(r request) bool { return r.seen.Before(start) })
}

// trespasses finds where an agent relied on the host to refuse. A reconciler may rightly ask to delete
// what it once made by its UID, though another object has that name by now.
func trespasses(requests []request, objects map[id]object) (found faults.Violations) {
	for _, r := range requests {
		if r.by == agent && isBystander(objects[r.id]) {
			found.Add(ownOnly, "%s", r)
		}
	}
	return found
}

// needlessRepairs is given the requests since the ignored field changed, while nothing else of its object did.
func needlessRepairs(requests []request) (found faults.Violations) {
	for _, r := range requests {
		if r.id == tuned {
			found.Add(ignoredStays, "%s", r)
		}
	}
	return found
}
