package reconcile

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// issuer keeps credentials beside the agent of one cluster. It runs apart from
// the sync, because it dials other clusters, and looks at a link only when that
// is new, has lost its Secret, is down, or has a new warning.
type issuer struct {
	*worker
	client *kube.Client
	wake   chan struct{}

	mu    sync.Mutex
	links map[string]linkEnds
}

type linkEnds struct{ home, host string }

// check is how the last look at a link's credentials went.
type check struct {
	trouble        string
	passed, logged bool
}

func newIssuer(w *worker, client *kube.Client) *issuer {
	return &issuer{worker: w, client: client, wake: make(chan struct{}, 1)}
}

// serve says which links' agents the cluster has now.
func (i *issuer) serve(configs []contract.Link) {
	served := make(map[string]linkEnds, len(configs))
	for _, config := range configs {
		if config.Agent.Cluster == i.Name && !config.Leaving {
			served[config.ID] = linkEnds{config.Home.Name, config.Host.Name}
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if !maps.Equal(served, i.links) {
		i.links = served
		i.signal()
	}
}

func (i *issuer) served() map[string]linkEnds {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.links
}

func (i *issuer) signal() { signal(i.wake) }

func (i *issuer) run(ctx context.Context) {
	// A cluster with no agent needs no watches.
	await(ctx, i.wake)
	var following sync.WaitGroup
	defer following.Wait()
	follow := func(resource, labels string) *kube.Mirror {
		mirror := kube.NewMirror(i.signal)
		selection := kube.Selection{Resource: corev1.SchemeGroupVersion.WithResource(resource), Namespace: contract.Namespace, Labels: labels}
		following.Go(func() { i.client.Follow(ctx, selection, mirror, func(error) {}) })
		return mirror
	}
	secrets, reports := follow("secrets", contract.LinkLabel), follow("configmaps", contract.LinkLabel+",!"+contract.FleetLabel)

	checks := map[string]check{}
	var retry <-chan time.Time
	first := backoff(200*time.Millisecond, 30*time.Second)
	for delays := first; ; {
		select {
		case <-ctx.Done():
			return
		case <-i.wake:
		case <-retry:
		}
		due := maps.Clone(i.served())
		maps.DeleteFunc(checks, func(id string, _ check) bool { _, served := due[id]; return !served })
		maps.DeleteFunc(due, func(id string, _ linkEnds) bool {
			last, report := checks[id], reportOf(reports, id)
			trouble := report.Message
			// What a link that is down needs, such as its cluster's new address, may come later than its report.
			news := trouble != "" && (trouble != last.trouble || !report.Ready)
			checks[id] = check{trouble: trouble, passed: last.passed && !news, logged: last.logged}
			return checks[id].passed && hasCredentials(secrets, id)
		})
		if len(due) == 0 {
			delays, retry = first, nil
			continue
		}
		i.issue(ctx, due, checks)
		retry = time.After(delays.Step())
	}
}

func (i *issuer) issue(ctx context.Context, due map[string]linkEnds, checks map[string]check) {
	view, _ := i.shared.view()
	if of := i.declared(view); of == nil || of.Suspend {
		return
	}
	reach, closeAll := i.reacher(view.revision.fleet)
	defer closeAll()
	for _, id := range slices.Sorted(maps.Keys(due)) {
		issued, err := links.Issue(ctx, i.client, due[id].home, due[id].host, reach)
		last := checks[id]
		checks[id] = check{trouble: last.trouble, passed: err == nil, logged: err != nil}
		switch {
		case err != nil && ctx.Err() == nil && !last.logged:
			i.log.Warn("a link lacks credentials for now", "link", id, "error", err)
		case err == nil && issued:
			i.log.Info("issued a link's credentials", "link", id)
		}
	}
}

func storedData(mirror *kube.Mirror, name string) map[string]string {
	item, _, _ := mirror.GetByKey(contract.Namespace + "/" + name)
	object, ok := item.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	return data
}

func hasCredentials(secrets *kube.Mirror, linkID string) bool {
	data := storedData(secrets, contract.LinkName(linkID))
	return data[contract.HomeCredentialKey] != "" && data[contract.HostCredentialKey] != ""
}

// reportOf is empty until the agent has reported.
func reportOf(reports *kube.Mirror, linkID string) (report contract.LinkStatus) {
	_ = json.Unmarshal([]byte(storedData(reports, contract.LinkStatusName(linkID))[contract.LinkStatusKey]), &report)
	return report
}
