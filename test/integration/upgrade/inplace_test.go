package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// workloads have lists of each sort, defaults and a run, all of which a stored hash must still match.
const workloads = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "web:1", args: [a, b], env: [{name: B, value: b}, {name: A, value: a}], ports: [{containerPort: 80}], resources: {requests: {cpu: 1000m}}}
      volumes: [{name: cache, emptyDir: {}}]
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default, finalizers: [example.com/dns]}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: seed, namespace: default}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: seed, image: "seed:1"}]}}}}
`

// TestUpgradesInPlace runs the released version itself. Recorded state cannot serve,
// since its hashes are salted with the UIDs of objects that no longer exist.
func TestUpgradesInPlace(t *testing.T) {
	released := lab.Released(t, lab.ReleasedCommit)
	l := lab.Start(t, lab.Options{Clusters: lab.Named("hq", "store")})
	git, files := l.GitServer(t, gitserver.Options{}), gitserver.ReadFiles(t, repository)
	files["shop.yaml"] += workloads
	files["prices.yaml"] += workloads
	apply := []string{"apply", git.URL, "--cluster=hq,store", "--wait=false"}
	expectStored := func(version, apps int) {
		t.Helper()
		for _, c := range l.Clusters {
			record := state.RecordOf(Await(t, c, contract.Namespace, contract.StateName, Exists[corev1.ConfigMap]))
			Must(t, record.Err)
			if head := record.Head; head.Version != version || !strings.HasSuffix(head.Revision, git.Head(t)) || len(head.Apps) != apps {
				t.Errorf("want version %d, the last commit and %d Apps in %s, got %+v", version, apps, c.Name, head)
			}
		}
	}
	expectNoWrites := func(what string, since time.Time, forbidden func(*lab.Cluster, lab.Request) bool) {
		t.Helper()
		for _, c := range l.Clusters {
			if writes := c.Audit(t, since).Writes().Where(func(r lab.Request) bool { return forbidden(c, r) }); len(writes) > 0 {
				t.Errorf("%s wrote to %s:%s", what, c.Name, writes)
			}
		}
	}

	git.Commit(t, files)
	lab.Run(t, l.Command(released, apply...)).OK(t)
	expectStored(1, 0)

	began := time.Now()
	l.Exclave(t, apply...).OK(t)
	expectStored(state.Version, 0)
	expectNoWrites("the upgrade", began, disturbsUser)

	// In a rolling upgrade, a released reconciler must not undo that.
	began = time.Now()
	old := lab.Background(t, l.Command(released, "reconcile", git.URL, "--cluster=hq,store"))
	for _, c := range l.Clusters {
		old.AwaitLog(t, fmt.Sprintf(`(it reads version 1, and found %d)" cluster=%s reason=Refused`, state.Version, c.Name))
	}
	old.Kill()
	expectNoWrites("the released reconciler", began, func(*lab.Cluster, lab.Request) bool { return true })

	const fleet = "clusters/fleet.cue"
	for cluster, app := range map[string]string{"hq": "shop", "store": "prices"} {
		files[fleet] = strings.Replace(files[fleet], fmt.Sprintf(`manifests: ["%s.yaml"]`, app), "manifests: []", 1) +
			fmt.Sprintf("apps: %s: spec: {clusters: names: [%q], path: \"%[1]s.yaml\"}\n", app, cluster)
	}
	git.Commit(t, files)
	began = time.Now()
	l.Exclave(t, apply...).OK(t)
	expectStored(state.Version, 1)
	expectNoWrites("the move into Apps", began, disturbsUser)
}

// disturbsUser is true of a write to one of the repository's manifests, and of the deletion of anything that is not Exclave's own.
func disturbsUser(c *lab.Cluster, r lab.Request) bool {
	isManifest := slices.Contains([]string{"password", "prices", "web", "seed"}, r.Name) || c.Name == "hq" && r.Name == "shop"
	isOwn := r.Namespace == contract.Namespace || strings.HasPrefix(r.Name, "exclave-")
	return isManifest || strings.HasPrefix(r.Verb, "delete") && !isOwn
}
