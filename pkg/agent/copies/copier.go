package copies

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// linger keeps a copy between one pod and its replacement.
const linger = 5 * time.Second

// Copier keeps the copies of one link under one config.
type Copier struct {
	link    *link.Link
	config  *contract.Link
	watches map[scope]namespaceCaches
	usage   usage
	// histories is for reflected objects.
	histories histories
	recorder  record.EventRecorder
	locks     keymutex.KeyMutex
	// verified maps a key to the versions at which its two objects last agreed.
	verified sync.Map
	// current holds the host namespaces that have passed confirmCurrent.
	current sync.Map
	// observing keeps a look at a host pod from overtaking the news that it has gone.
	observing sync.Mutex
	queue     watched.Value[*link.Queue[key]]
	onHoldup  atomic.Pointer[func(types.NamespacedName)]
}

type scope struct {
	kind      kind
	namespace string
}

type namespaceCaches struct {
	home, host *cluster.Cache[metav1.PartialObjectMetadata]
}

// NewCopier starts to watch names and versions, until ctx ends.
func NewCopier(ctx context.Context, l *link.Link, config *contract.Link) *Copier {
	c := &Copier{link: l, config: config, watches: map[scope]namespaceCaches{}, locks: keymutex.NewHashed(256), recorder: l.NewRecorder(ctx)}
	for _, offload := range config.Offloads {
		for _, k := range kinds(&offload) {
			home, host := cluster.Names(k.Resource, offload.Namespace, ""), cluster.Names(k.Resource, offload.HostNamespace, "")
			if k == coreKind(secretKind) {
				// A Secret's metadata can hold its content, so only that of the link's own copies is read.
				home, host = cluster.SecretNames(offload.Namespace), cluster.LinkSecrets(offload.HostNamespace, l.ID)
			}
			c.watches[scope{k, offload.Namespace}] = namespaceCaches{
				home: cluster.Open[metav1.PartialObjectMetadata](ctx, l.Informers, l.Home, home),
				host: cluster.Open[metav1.PartialObjectMetadata](ctx, l.Informers, l.Host, host),
			}
		}
	}
	return c
}

// Ensure copies all that a home pod needs. The copies stay until its host pod has
// come and gone, or until Release. A name that is taken is a *link.Refusal.
func (c *Copier) Ensure(ctx context.Context, pod *corev1.Pod) error {
	offload := c.config.OffloadOf(pod)
	if err := c.link.CheckGranted(offload.HostNamespace); err != nil {
		return err
	}
	groups, err := c.liveGroups(ctx, pod)
	if err != nil {
		return err
	}
	keys := append(needs(pod, offload.APIAccess), groups...)
	c.use(pod.UID, keys)
	for _, k := range keys {
		version, err := c.freshVersion(ctx, k)
		if err == nil {
			err = c.sync(ctx, k, version)
		}
		if err != nil {
			return err
		}
	}
	for _, k := range kinds(offload) {
		if k.everywhere() {
			if err := c.ensureAll(ctx, k, pod); err != nil {
				return err
			}
		}
	}
	return nil
}

// freshVersion asks home, because a container reads its environment only once, and
// the watch may not yet show a change that was made just before the pod.
func (c *Copier) freshVersion(ctx context.Context, k key) (string, error) {
	if k.Kind == coreKind(accountKind) || injected(k.Name) {
		return c.cachedVersion(k), nil
	}
	object, err := c.link.Home.Client.Metadata.Resource(k.Kind.Resource).Namespace(k.Namespace).Get(ctx, k.Name, metav1.GetOptions{})
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return object.ResourceVersion, nil
}

func (c *Copier) cachedVersion(k key) string {
	return versionOf(c.watches[scope{k.Kind, k.Namespace}].home.Get(k.Namespace, k.Name))
}

// Release gives up the copies of a home pod that has no host pod.
func (c *Copier) Release(pod types.UID) { c.use(pod, nil) }

func (c *Copier) use(pod types.UID, keys []key) {
	first, last := c.usage.set(pod, keys)
	if queue, _ := c.queue.Get(); queue != nil {
		for _, k := range first {
			queue.Add(k)
		}
		for _, k := range last {
			if k.Kind.group() {
				queue.Add(k)
			} else {
				queue.AddAfter(k, linger)
			}
		}
	}
}

// Run keeps copies current and removes unused ones, until ctx ends.
func (c *Copier) Run(ctx context.Context) error {
	return link.Controller[key]{
		Name: "objects", Workers: 4, Watch: c.watch,
		Sync: func(ctx context.Context, k key) (time.Duration, error) {
			// Nothing is removed on the word of a cache that a cut has left behind.
			if !c.link.Home.Up() || !c.link.Host.Up() {
				return 2 * time.Second, nil
			}
			after, err := c.bringUpToDate(ctx, k)
			if errors.Is(err, errBehind) {
				return 2 * time.Second, nil
			}
			if err != nil && !c.wanted(k) && errors.As(err, new(*link.Refusal)) {
				return 0, nil // Its pod shows why, and has let go of it.
			}
			return after, err
		},
	}.Run(ctx, c.link)
}

func (c *Copier) bringUpToDate(ctx context.Context, k key) (time.Duration, error) {
	if k.Kind.reflected() {
		return c.reflect(ctx, k)
	}
	return 0, c.sync(ctx, k, c.cachedVersion(k))
}

func (c *Copier) watch(ctx context.Context, queue *link.Queue[key]) {
	if !watched.Await(ctx, c.link.HomePods.Filled(), c.link.HomeNodes.Filled()) {
		return
	}
	// A new leader may learn of a host pod before it learns of its home pod.
	c.link.HomePods.OnChange(ctx, func(old, now *cluster.Pod) {
		if now != nil && (old == nil || old.UID != now.UID || old.NodeName != now.NodeName) {
			c.observing.Lock()
			defer c.observing.Unlock()
			c.observe(nil, c.link.HostPod(now.Namespace, now.Name))
		}
	})
	if !watched.Await(ctx, c.link.HostPods.OnChange(ctx, func(old, now *cluster.Pod) {
		c.observing.Lock()
		defer c.observing.Unlock()
		c.observe(old, now)
	})) {
		return
	}
	c.queue.Set(queue)
	for s, w := range c.watches {
		w.home.OnChange(ctx, func(old, now *metav1.PartialObjectMetadata) {
			if s.kind.group() && old == nil {
				c.observeAgain(s.namespace)
			}
			if k := (key{s.kind, s.namespace, cmp.Or(now, old).Name}); s.kind.reflected() || c.usage.used(k) {
				queue.Add(k)
			}
		})
		w.host.OnChange(ctx, func(old, now *metav1.PartialObjectMetadata) {
			object := cmp.Or(now, old)
			if k := (key{s.kind, s.namespace, s.kind.homeName(object.Name)}); isCopy(object, c.link.ID) || c.usage.used(k) {
				queue.Add(k)
			}
		})
	}
}

// observe follows host pods, but reads what they need from their home pods: a
// host must not get a Secret by naming it.
func (c *Copier) observe(old, now *cluster.Pod) {
	if old != nil && old.Link == c.link.ID && (now == nil || now.HomeUID != old.HomeUID) {
		c.Release(old.HomeUID)
	}
	if now == nil || now.Link != c.link.ID {
		return
	}
	home, offload := c.link.HomePods.Get(now.HomeNamespace, now.Name), c.config.Offload(now.HomeNamespace)
	if now.Finished {
		c.awaitLastStatus(c.usage.of(now.HomeUID))
		c.Release(now.HomeUID)
	} else if pod := home.Decode(); offload != nil && pod != nil && pod.UID == now.HomeUID && c.link.Serves(pod) {
		c.use(pod.UID, append(needs(pod, offload.APIAccess), c.cachedGroups(pod)...))
	}
}

// Namespaces returns the home namespaces whose copies have yet to be removed.
func (c *Copier) Namespaces() []string {
	var namespaces []string
	for s, w := range c.watches {
		mine := func(object *metav1.PartialObjectMetadata) bool { return isCopy(object, c.link.ID) }
		if (!s.kind.everywhere() || c.leaving(s.namespace)) && slices.ContainsFunc(w.host.List(), mine) {
			namespaces = append(namespaces, s.namespace)
		}
	}
	return namespaces
}

func (c *Copier) leaving(namespace string) bool {
	return c.config.Leaving || c.config.Offload(namespace).Leaving
}

func versionOf(object *metav1.PartialObjectMetadata) string {
	if object == nil {
		return ""
	}
	return object.ResourceVersion
}
