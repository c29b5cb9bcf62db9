package tokens

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// longestVoucher keeps a voucher small, since home reads it for every token.
const longestVoucher = 1000

// voucher is an annotation on a ServiceAccount in one home namespace. Before it requests
// tokens, the agent writes the pods' UIDs there, and an admission policy denies tokens for
// other pods. Checking a write is costly, so each also lists the pods that will ask next.
type voucher struct {
	link      *link.Link
	namespace string
	// soon is true of a pod that is about to need tokens.
	soon func(*cluster.Pod) bool

	// mu is held for reading by the requests that rely on listed.
	mu     sync.RWMutex
	listed []string
}

// cover runs a request for a pod's token while the voucher lists that pod.
func (v *voucher) cover(ctx context.Context, pod types.UID, request func() error) error {
	err := v.whileListed(ctx, string(pod), func() error {
		// An API server takes a moment to see what has just been written.
		return retry.OnError(wait.Backoff{Duration: 2 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 9}, apierrors.IsForbidden, request)
	})
	if apierrors.IsForbidden(err) {
		// Somebody else may have written it.
		v.mu.Lock()
		defer v.mu.Unlock()
		v.listed = nil
	}
	return err
}

func (v *voucher) whileListed(ctx context.Context, uid string, request func() error) error {
	for {
		v.mu.RLock()
		if slices.Contains(v.listed, uid) {
			defer v.mu.RUnlock()
			return request()
		}
		v.mu.RUnlock()

		v.mu.Lock()
		if !slices.Contains(v.listed, uid) {
			break
		}
		v.mu.Unlock()
	}
	defer v.mu.Unlock()
	uids := append(v.next(uid), uid)
	err := v.write(ctx, uids)
	if apierrors.IsForbidden(err) && len(uids) > 1 {
		// One pod that home does not count as the link's must not hold up the rest.
		err = v.write(ctx, []string{uid})
	}
	if err != nil {
		return err
	}
	return request()
}

// next returns the other pods that will soon ask, those that have waited longest first.
func (v *voucher) next(asking string) []string {
	pods := v.link.BoundPods()
	all := v.link.Config().Scheduling == contract.SchedulingHost
	for _, pod := range v.link.HomePods.By(cluster.ByNode, "") {
		if all || pod.SentTo == v.link.ID {
			pods = append(pods, pod)
		}
	}
	pods = slices.DeleteFunc(pods, func(pod *cluster.Pod) bool {
		return pod.Namespace != v.namespace || pod.Finished || string(pod.UID) == asking || !v.soon(pod)
	})
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(len(a.ResourceVersion)-len(b.ResourceVersion), strings.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	var uids []string
	for _, pod := range pods[:min(len(pods), longestVoucher-1)] {
		uids = append(uids, string(pod.UID))
	}
	return uids
}

func (v *voucher) write(ctx context.Context, uids []string) error {
	v.listed = nil // A write whose answer is lost may have been made.
	name := contract.VoucherName(v.link.ID)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, contract.VoucherAnnotation, strings.Join(uids, " "))
	if _, err := v.link.Home.Client.CoreV1().ServiceAccounts(v.namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("listing the pod on %s: %w", name, err)
	}
	v.listed = uids
	return nil
}
