package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// Node is the one that a gateway serves.
type Node struct {
	Name      string
	Addresses []netip.Addr
	Log       *slog.Logger
}

// Follow keeps views current until ctx ends. It sets none until it has read all.
func (n Node) Follow(ctx context.Context, cluster kubernetes.Interface, views *watched.Value[*View]) {
	var running sync.WaitGroup
	defer running.Wait()
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	var filled []cache.InformerSynced
	follow := func(group cache.Getter, example runtime.Object, resource, namespace, labels, fields string) cache.Store {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ObjectType: example,
			ListerWatcher: resume.Safely(cache.NewFilteredListWatchFromClient(group, resource, namespace,
				func(options *metav1.ListOptions) { options.LabelSelector, options.FieldSelector = labels, fields })),
			Transform: func(object any) (any, error) {
				if pod, whole := object.(*corev1.Pod); whole {
					return netpol.NewPod(pod), nil
				}
				return object, nil
			},
			Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, UpdateFunc: func(_, now any) { notify(now) }, DeleteFunc: notify},
		})
		running.Go(func() { informer.RunWithContext(ctx) })
		filled = append(filled, informer.HasSynced)
		return store
	}
	core := cluster.CoreV1().RESTClient()
	configs := follow(core, &corev1.ConfigMap{}, "configmaps", contract.GatewayNamespace, contract.ConfigLabel+"="+contract.GatewayConfig, "")
	local := follow(core, &corev1.Pod{}, "pods", "", "", "spec.nodeName="+n.Name)
	own := follow(core, &corev1.Pod{}, "pods", contract.Namespace, contract.NameLabel, "")
	api := follow(cluster.DiscoveryV1().RESTClient(), &discoveryv1.EndpointSlice{}, "endpointslices", metav1.NamespaceDefault, "", "metadata.name=kubernetes")
	cache.WaitForCacheSync(ctx.Done(), filled...)
	for ctx.Err() == nil {
		views.Set(n.view(listed[*corev1.ConfigMap](configs), listed[*netpol.Pod](local), listed[*netpol.Pod](own), listed[*discoveryv1.EndpointSlice](api)))
		watched.Await(ctx, changed)
	}
}

// listed returns a store's objects, the oldest first.
func listed[T metav1.Object](store cache.Store) []T {
	var all []T
	for _, item := range store.List() {
		all = append(all, item.(T))
	}
	slices.SortFunc(all, func(a, b T) int {
		if order := a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time); order != 0 {
			return order
		}
		return strings.Compare(a.GetName(), b.GetName())
	})
	return all
}

// view takes the node's pods, the oldest first, Exclave's own on any node, and the API server's endpoints.
func (n Node) view(configs []*corev1.ConfigMap, local, own []*netpol.Pod, api []*discoveryv1.EndpointSlice) *View {
	v := &View{Addresses: n.Addresses, Pods: map[netip.Addr]Pod{}}
	for _, pod := range local {
		for _, address := range pod.Addresses {
			// A pod that has stopped can be slow to say so, and its address is the newer pod's.
			if !pod.HostNetwork {
				v.Pods[address] = Pod{Namespace: pod.Namespace, Link: pod.Labels[contract.LinkLabel], Tag: TagOf(pod.UID)}
			}
		}
	}
	for _, config := range configs {
		l, err := n.readLink(config.Data[contract.GatewayKey], api)
		if err != nil {
			n.Log.Error("cannot serve a link", "configMap", config.Name, "error", err)
			continue
		}
		v.Links = append(v.Links, l)
		for _, pod := range own {
			if pod.Labels[contract.NameLabel] == contract.RelayName(l.ID) && len(pod.Addresses) > 0 {
				v.Relays = append(v.Relays, Relay{l.ID, netip.AddrPortFrom(pod.Addresses[0], contract.RelayGatewayPort)})
			}
		}
	}
	return v
}

func (n Node) readLink(text string, api []*discoveryv1.EndpointSlice) (l contract.GatewayLink, err error) {
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return l, err
	}
	if l.Version != contract.GatewayVersion {
		return l, fmt.Errorf("its config has version %d; use the reconciler's image", l.Version)
	}
	for _, address := range n.Addresses {
		if holds(l.Far, address) {
			return l, fmt.Errorf("another cluster's podCIDRs hold this node's address %s, and a route to them would cut it off from its neighbours; correct them", address)
		}
	}
	// A node that has lost its API server would never hear of the correction.
	for _, slice := range api {
		for _, endpoint := range slice.Endpoints {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil && holds(l.Far, address) {
				return l, fmt.Errorf("another cluster's podCIDRs hold the API server's address %s, and a route to them would cut this node off from it; correct them", address)
			}
		}
	}
	return l, nil
}

// ReviewTokens returns a Hub's Authenticate, which asks its cluster.
func ReviewTokens(cluster kubernetes.Interface) func(context.Context, string) error {
	const account = "system:serviceaccount:" + contract.GatewayNamespace + ":" + contract.GatewayName
	return func(ctx context.Context, token string) error {
		ctx, cancel := context.WithTimeout(ctx, silence)
		defer cancel()
		review, err := cluster.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{contract.GatewayName}},
		}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("reviewing its token: %w", err)
		}
		if !review.Status.Authenticated || review.Status.User.Username != account {
			return fmt.Errorf("its token is not that of %s", account)
		}
		return nil
	}
}
