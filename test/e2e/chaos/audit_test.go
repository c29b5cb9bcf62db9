package chaos

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

// deletion is the first request that deleted a pod. etcd does not say who asked, nor which of two clusters was asked first.
type deletion struct {
	at        time.Time
	byExclave bool
}

// attempt is a link's request to change or delete an object. etcd never sees one that admission refuses.
type attempt struct {
	id
	verb string
	at   time.Time
}

func writeAuditPolicy(t testing.TB) string {
	const policy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
- {level: RequestResponse, verbs: [delete], resources: [{group: "", resources: [pods]}]}
- {level: Metadata, verbs: [update, patch, delete], userGroups: ["system:serviceaccounts:exclave-system"], resources: [{group: "", resources: [configmaps, secrets, services]}]}
`
	path := filepath.Join(t.TempDir(), "audit.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(policy), 0o644))
	return path
}

func (w *world) readAudit() (first map[types.UID]deletion, attempts []attempt) {
	const exclave = "system:serviceaccount:" + system + ":"
	kindOf := map[string]string{"configmaps": "ConfigMap", "secrets": "Secret", "services": "Service", "pods": "Pod"}
	first = map[types.UID]deletion{}
	for _, cluster := range clusters {
		log, err := os.ReadFile(filepath.Join(w.lab.Dir, cluster, "audit.log"))
		must.Succeed(w, err)
		for line := range bytes.Lines(log) {
			var event struct {
				Verb                     string
				User                     struct{ Username string }
				ObjectRef                struct{ Resource, Namespace, Name string }
				ResponseObject           metav1.PartialObjectMetadata
				RequestReceivedTimestamp time.Time
			}
			// An API server that is killed may leave half a line.
			if json.Unmarshal(line, &event) != nil {
				continue
			}
			uid, at, ref := event.ResponseObject.UID, event.RequestReceivedTimestamp, event.ObjectRef
			if strings.HasPrefix(event.User.Username, exclave+contract.LinkName("")) {
				attempts = append(attempts, attempt{id{cluster, kindOf[ref.Resource], ref.Namespace, ref.Name}, event.Verb, at})
			}
			// The answer to a request that failed has no UID.
			if earlier, ok := first[uid]; uid != "" && (!ok || at.Before(earlier.at)) {
				first[uid] = deletion{at, strings.HasPrefix(event.User.Username, exclave)}
			}
		}
	}
	return first, attempts
}
