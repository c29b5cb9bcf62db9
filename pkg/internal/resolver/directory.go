package resolver

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// directory follows the ConfigMaps that are rendered with a link's names.
type directory struct {
	store    cache.Store
	informer cache.Controller
	log      *slog.Logger

	mu      sync.Mutex
	current contract.Directory
	fresh   bool
}

func newDirectory(cluster kubernetes.Interface, link string, log *slog.Logger) *directory {
	d := &directory{log: log}
	outdate := func(any) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.fresh = false
	}
	selector := labels.Set{contract.LinkLabel: link, contract.ConfigLabel: contract.NamesConfig}.String()
	d.store, d.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.ConfigMap{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(cluster.CoreV1().RESTClient(), "configmaps", contract.Namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = selector }),
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: outdate, UpdateFunc: func(_, now any) { outdate(now) }, DeleteFunc: outdate},
	})
	return d
}

// get returns the names, the oldest first.
func (d *directory) get() contract.Directory {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.fresh {
		d.current, d.fresh = d.read(), true
	}
	return d.current
}

func (d *directory) read() contract.Directory {
	var sources []*corev1.ConfigMap
	for _, item := range d.store.List() {
		sources = append(sources, item.(*corev1.ConfigMap))
	}
	// A new namespace must not move a name to a copy that it has yet to get.
	slices.SortFunc(sources, func(a, b *corev1.ConfigMap) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var all contract.Directory
	for _, source := range sources {
		var names contract.Names
		if err := json.Unmarshal([]byte(source.Data[contract.NamesKey]), &names); err != nil || names.Version != contract.NamesVersion {
			d.log.Error("cannot read these names; use the reconciler's image", "configMap", source.Name, "version", names.Version, "error", err)
			continue
		}
		all = append(all, names)
	}
	return all
}
