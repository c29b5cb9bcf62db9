package reconcile_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// fleet is many stand-in clusters before one API server.
type fleet struct {
	testing.TB
	workload
	lab        *lab.Lab
	git        *gitserver.Server
	kubeconfig string
	standIns   []*standIn
	// heads has each cluster's stored head, and firstApps the ConfigMap that a commit changes.
	heads, firstApps func() cache.Store
}

type fleetOptions struct {
	clusters, apps int
	// selfReliant spares the API server: each stand-in keeps its own Lease and shows its Deployments as rolled out,
	// the Services are headless, and there is no audit log.
	selfReliant bool
}

func startFleet(t testing.TB, options fleetOptions) *fleet {
	f := &fleet{TB: t, workload: workload{apps: options.apps, headless: options.selfReliant}, git: gitserver.Start(t, gitserver.Options{})}
	for i := range options.clusters {
		f.clusters = append(f.clusters, fmt.Sprint("site-", i))
	}
	spec := lab.Spec{Name: "all"}
	if options.selfReliant {
		// These two plugins remember few namespaces, and with thousands would ask etcd before each write.
		spec.APIServerFlags = []string{"--audit-log-path=", "--audit-policy-file=", "--disable-admission-plugins=ResourceQuota,LimitRanger"}
	}
	f.lab = lab.Start(t, lab.Options{Clusters: []lab.Spec{spec}})
	f.kubeconfig, f.standIns = startStandIns(t, f.lab.Clusters[0], f.clusters, options.selfReliant)
	f.heads = sync.OnceValue(func() cache.Store { return f.follow("exclave-state") })
	f.firstApps = sync.OnceValue(func() cache.Store { return f.follow("app-0") })
	return f
}

// follow watches the ConfigMaps of one name, since listing thousands again and again would slow what is timed.
func (f *fleet) follow(name string) cache.Store {
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	source := cache.NewListWatchFromClient(f.lab.Clusters[0].Clientset.CoreV1().RESTClient(), "configmaps", "", fields.OneTermEqualSelector("metadata.name", name))
	ctx, stop := context.WithCancel(f.Context())
	var following sync.WaitGroup
	following.Go(func() { cache.NewReflector(source, &corev1.ConfigMap{}, store, 0).RunWithContext(ctx) })
	f.Cleanup(func() { stop(); following.Wait() })
	return store
}

func (f *fleet) configMap(in cache.Store, namespace, name string) *corev1.ConfigMap {
	item, found, err := in.GetByKey(namespace + "/" + name)
	must.Succeed(f, err)
	if !found {
		return &corev1.ConfigMap{}
	}
	return item.(*corev1.ConfigMap)
}

func (f *fleet) reconcile(flags ...string) (*lab.Process, string) {
	return startReconcile(f, f.lab, f.git, append(flags, "--kubeconfig", f.kubeconfig)...)
}

// await waits until something has been true of each cluster.
func (f *fleet) await(what string, holds func(*standIn) bool) {
	pending := slices.Clone(f.standIns)
	lab.Within(f, lab.Patience(f)+time.Duration(len(pending))*time.Second/2, what, func() error {
		if pending = slices.DeleteFunc(pending, holds); len(pending) > 0 {
			return fmt.Errorf("%d of %d clusters are left", len(pending), len(f.standIns))
		}
		return nil
	})
}

func (f *fleet) awaitWritten(commit string) {
	f.await("the clusters to hold "+commit, func(s *standIn) bool { return written(f.configMap(f.heads(), s.system, "exclave-state"), commit) })
}

// commitToAll changes an object in every cluster while the first is slow, and times the others.
func (f *fleet) commitToAll(value, webhook string, delay time.Duration) time.Duration {
	files := gitserver.Files{}
	for _, name := range f.clusters {
		maps.Copy(files, f.appFile(name, 0, value))
	}
	commit, slow, objects := f.git.Commit(f, files), f.standIns[0], f.firstApps()
	slow.delay.Store(int64(delay))
	began := callWebhook(f, webhook)
	f.await("the clusters to get "+value, func(s *standIn) bool {
		return s == slow || f.configMap(objects, s.apps, "app-0").Data["value"] == value
	})
	took := time.Since(began)
	slow.delay.Store(0)
	f.awaitWritten(commit)
	return took
}

func (f *fleet) sum(of func(*standIn) int64) (total int64) {
	for _, s := range f.standIns {
		total += of(s)
	}
	return total
}

func (f *fleet) longestRenewalGap() (longest time.Duration) {
	for _, s := range f.standIns {
		longest = max(longest, s.lease.longestGap())
	}
	return longest
}

// checkLog fails on a warning, such as of a lost Lease, since no cluster was ever out of reach.
func (f *fleet) checkLog(p *lab.Process) {
	troubles := slices.DeleteFunc(strings.Split(p.Log(), "\n"), func(line string) bool {
		return !strings.Contains(line, `"level":"WARN"`) && !strings.Contains(line, `"level":"ERROR"`) || !strings.Contains(line, `"cluster":`)
	})
	if len(troubles) > 0 {
		f.Errorf("the reconciler logged %d troubles, beginning with:\n%s", len(troubles), strings.Join(troubles[:min(len(troubles), 5)], "\n"))
	}
}
