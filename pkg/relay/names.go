package relay

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// Names follows the ConfigMaps that are rendered for a relay, one for each of its link's namespaces.
type Names struct {
	store    cache.Store
	informer cache.Controller
	log      *slog.Logger
	current  atomic.Pointer[contract.Directory]
}

// NewNames returns a link's names, which call changed after each change while Run runs.
func NewNames(cluster kubernetes.Interface, link string, log *slog.Logger, changed func()) *Names {
	n := &Names{log: log}
	n.current.Store(&contract.Directory{})
	update := func(any) {
		n.current.Store(new(n.read()))
		changed()
	}
	selector := labels.Set{contract.LinkLabel: link, contract.ConfigLabel: contract.NamesConfig}.String()
	n.store, n.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.ConfigMap{},
		ListerWatcher: resume.Safely(cache.NewFilteredListWatchFromClient(cluster.CoreV1().RESTClient(), "configmaps", contract.Namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = selector })),
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: update, UpdateFunc: func(_, now any) { update(now) }, DeleteFunc: update},
	})
	return n
}

// Run keeps the names current until ctx ends.
func (n *Names) Run(ctx context.Context) { n.informer.RunWithContext(ctx) }

// Await returns once they have been read, and false if ctx ends first.
func (n *Names) Await(ctx context.Context) bool {
	return cache.WaitForCacheSync(ctx.Done(), n.informer.HasSynced)
}

// Get returns the names, sorted by namespace. They are shared: never change them.
func (n *Names) Get() contract.Directory { return *n.current.Load() }

func (n *Names) read() contract.Directory {
	var all contract.Directory
	for _, item := range n.store.List() {
		source := item.(*corev1.ConfigMap)
		var names contract.Names
		if err := json.Unmarshal([]byte(source.Data[contract.NamesKey]), &names); err != nil || names.Version != contract.NamesVersion {
			n.log.Error("cannot read these names; use the reconciler's image", "configMap", source.Name, "version", names.Version, "error", err)
			continue
		}
		all = append(all, names)
	}
	slices.SortFunc(all, func(a, b contract.Names) int { return strings.Compare(a.Namespace, b.Namespace) })
	return all
}
