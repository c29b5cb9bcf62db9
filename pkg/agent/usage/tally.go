package usage

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// demand is all that is kept of a pod. Pods share its strings.
type demand struct {
	node unique.Handle[string]
	// requests is NAME=QUANTITY for each resource, with spaces between. It is empty for a pod of the link's, which its home counts.
	requests unique.Handle[string]
}

func demandOf(pod *corev1.Pod, linkID string) demand {
	var amounts []string
	if pod.Labels[contract.LinkLabel] != linkID || pod.Annotations[contract.HomeUIDAnnotation] == "" {
		for name, quantity := range Of(pod) {
			amounts = append(amounts, string(name)+"="+quantity.String())
		}
	}
	slices.Sort(amounts)
	return demand{node: unique.Make(pod.Spec.NodeName), requests: unique.Make(strings.Join(amounts, " "))}
}

// podKey is a digest of a pod's namespace and name, in a quarter of their memory.
type podKey [16]byte

func keyOf(pod *corev1.Pod) podKey {
	digest := sha256.Sum256([]byte(cache.MetaObjectToName(pod).String()))
	return podKey(digest[:])
}

// listedPod is a demand on its way from a list to a tally.
type listedPod struct {
	key podKey
	demand
}

// GetObjectMeta lets a reflector tell the pods of a streamed list apart.
func (p *listedPod) GetObjectMeta() metav1.Object   { return &metav1.ObjectMeta{Name: string(p.key[:])} }
func (*listedPod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (p *listedPod) DeepCopyObject() runtime.Object { return p }

// tally is a reflector's store that keeps each node's sum. A pod's change costs the same however many pods there are.
type tally struct {
	linkID string
	// changed has a value once the pods are listed, and after each change of a sum.
	changed chan struct{}

	mu   sync.Mutex
	pods map[podKey]demand
	// sums has lists that are replaced and never changed, so that a snapshot can share them.
	sums ByNode
}

func newTally(linkID string) *tally {
	return &tally{linkID: linkID, changed: make(chan struct{}, 1), pods: map[podKey]demand{}, sums: ByNode{}}
}

func (t *tally) snapshot() ByNode {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.sums)
}

// Transformer turns the pods of a list into what Replace takes.
func (t *tally) Transformer() cache.TransformFunc {
	return func(object any) (any, error) {
		pod := object.(*corev1.Pod)
		return &listedPod{keyOf(pod), demandOf(pod, t.linkID)}, nil
	}
}

func (t *tally) Replace(listed []any, _ string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pods, t.sums = make(map[podKey]demand, len(listed)), ByNode{}
	for _, item := range listed {
		pod := item.(*listedPod)
		t.pods[pod.key] = pod.demand
		t.count(pod.demand, (*resource.Quantity).Add)
	}
	t.signal()
	return nil
}

func (t *tally) Add(object any) error { return t.Update(object) }

func (t *tally) Update(object any) error {
	pod := object.(*corev1.Pod)
	key, now := keyOf(pod), demandOf(pod, t.linkID)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pods[key] != now {
		t.remove(key)
		t.pods[key] = now
		t.count(now, (*resource.Quantity).Add)
	}
	return nil
}

func (t *tally) Delete(object any) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(keyOf(object.(*corev1.Pod)))
	return nil
}

func (*tally) Resync() error { return nil }

func (t *tally) remove(key podKey) {
	if old, known := t.pods[key]; known {
		delete(t.pods, key)
		t.count(old, (*resource.Quantity).Sub)
	}
}

// count adds a demand to its node's sum, or takes it off. Nothing is kept of what comes to zero.
func (t *tally) count(d demand, apply func(*resource.Quantity, resource.Quantity)) {
	if d.requests.Value() == "" {
		return
	}
	sum := corev1.ResourceList{}
	maps.Copy(sum, t.sums[d.node.Value()])
	for amount := range strings.FieldsSeq(d.requests.Value()) {
		text, value, _ := strings.Cut(amount, "=")
		name := corev1.ResourceName(text)
		quantity, _ := resource.ParseQuantity(value) // A quantity wrote it.
		total := sum[name].DeepCopy()
		apply(&total, quantity)
		sum[name] = total
	}
	maps.DeleteFunc(sum, func(_ corev1.ResourceName, total resource.Quantity) bool { return total.IsZero() })
	t.sums[d.node.Value()] = sum
	if len(sum) == 0 {
		delete(t.sums, d.node.Value())
	}
	t.signal()
}

func (t *tally) signal() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}
