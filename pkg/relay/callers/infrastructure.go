package callers

import (
	"context"
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/slim"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

const byAddress = "address"

// Infrastructure knows the addresses of a cluster's nodes and of Exclave's own pods. What
// comes from those is no tenant's pod, or is one whose address the node has replaced.
type Infrastructure struct {
	nodes   cache.SharedIndexInformer
	own     Index
	ownPods cache.Controller
	gateway netip.Addr
}

// NewInfrastructure is for a process in a pod. It knows little until Run is called.
func NewInfrastructure(cluster kubernetes.Interface) *Infrastructure {
	routes, _ := os.ReadFile("/proc/net/route") // Without it, the Nodes are all there is to go by.
	i := &Infrastructure{gateway: gatewayIn(string(routes))}
	i.ownPods = i.own.Informer(cluster, contract.Namespace, "", func() {})
	i.nodes = cache.NewSharedIndexInformer(slim.ListWatch(cluster.CoreV1().Nodes(), "", "", onlyAddresses), &corev1.Node{}, 0,
		cache.Indexers{byAddress: func(object any) (keys []string, _ error) {
			for _, address := range object.(*corev1.Node).Status.Addresses {
				keys = append(keys, address.Address)
			}
			return keys, nil
		}})
	_ = i.nodes.SetTransform(onlyAddresses) // It fails only once the informer runs.
	return i
}

// onlyAddresses leaves its own results as they are.
func onlyAddresses(object any) (any, error) {
	node := object.(*corev1.Node)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion},
		Status:     corev1.NodeStatus{Addresses: nodeAddresses(node)},
	}, nil
}

// Run keeps the addresses current until ctx ends.
func (i *Infrastructure) Run(ctx context.Context) {
	var pods sync.WaitGroup
	defer pods.Wait()
	pods.Go(func() { i.ownPods.RunWithContext(ctx) })
	i.nodes.RunWithContext(ctx)
}

// Has reports whether an address is a node's, or that of a pod of Exclave's.
func (i *Infrastructure) Has(address netip.Addr) bool {
	nodes, _ := i.nodes.GetIndexer().IndexKeys(byAddress, address.String())
	return address == i.gateway || len(nodes) > 0 || i.own.At(address) != nil
}

// nodeAddresses returns those from which a node may call a pod. Beside its own, they are
// those of its overlay: under flannel the first two of its range, and otherwise one that the plugin has noted.
func nodeAddresses(node *corev1.Node) []corev1.NodeAddress {
	if node.Labels[contract.HostLabel] != "" {
		return nil // A link writes its own nodes, and could claim any address.
	}
	all := node.Status.Addresses
	for _, r := range netpol.Ranges(node.Spec.PodCIDRs...) {
		if node.Annotations["flannel.alpha.coreos.com/backend-type"] != "" {
			all = append(all, corev1.NodeAddress{Address: r.Addr().String()}, corev1.NodeAddress{Address: r.Addr().Next().String()})
		}
	}
	for _, value := range node.Annotations {
		if address, err := netip.ParseAddr(value); err == nil {
			all = append(all, corev1.NodeAddress{Address: address.String()})
		}
	}
	return all
}

// gatewayIn returns the default gateway in the text of /proc/net/route, which is the pod's own node.
func gatewayIn(routes string) netip.Addr {
	for line := range strings.Lines(routes) {
		if columns := strings.Fields(line); len(columns) > 2 && columns[1] == "00000000" {
			if number, err := strconv.ParseUint(columns[2], 16, 32); err == nil {
				return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(number))))
			}
		}
	}
	return netip.Addr{}
}
