package tokens

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

// Keeper looks after the API access of one link's pods.
type Keeper struct {
	link *link.Link
	// caches is nil unless Run is running.
	caches watched.Value[*caches]
}

type caches struct {
	proxy *cluster.Cache[corev1.Service]
	// secrets is by home namespace.
	secrets map[string]tokenSecrets
	// vouchers is by home namespace too.
	vouchers map[string]*voucher
}

// New returns a link's keeper. Its Step works only while its Run does.
func New(l *link.Link) *Keeper { return &Keeper{link: l} }

// Step is the keeper's share in making a host pod.
func (k *Keeper) Step() pods.Step { return pods.Step{Prepare: k.prepare, Translate: k.translate} }

// Run replaces tokens when they are due, and removes those of pods that have ended.
func (k *Keeper) Run(ctx context.Context, l *link.Link) error {
	defer k.caches.Set(nil)
	return l.Configs.Each(ctx, func(ctx context.Context, config *contract.Link) error {
		open := &caches{
			proxy:    cluster.Open[corev1.Service](ctx, l.Informers, l.Host, cluster.Services(contract.Namespace, contract.RelayName(l.ID))),
			secrets:  map[string]tokenSecrets{},
			vouchers: map[string]*voucher{},
		}
		for _, offload := range config.Offloads {
			secrets := tokenSecrets{cluster.Open[metav1.PartialObjectMetadata](ctx, l.Informers, l.Host, cluster.LinkSecrets(offload.HostNamespace, l.ID))}
			open.secrets[offload.Namespace] = secrets
			open.vouchers[offload.Namespace] = &voucher{link: l, namespace: offload.Namespace, soon: func(pod *cluster.Pod) bool {
				if secret := secrets.of(offload.HostNamespace, pod.UID); secret != nil {
					return dueSoon(secret.ObjectMeta)
				}
				return l.HostPod(pod.Namespace, pod.Name) == nil
			}}
		}
		k.caches.Set(open)
		r := &rotation{link: l, config: config, caches: open}
		return link.Controller[podKey]{Name: "tokens", Workers: 4, Watch: r.watch, Sync: r.sync}.Run(ctx, l)
	})
}

func (k *Keeper) prepare(ctx context.Context, in pods.Input) error {
	if in.Offload.APIAccess != contract.APIAccessHome {
		return nil
	}
	if _, err := refreshAfter(in.Home); err != nil {
		return err
	}
	open, changed := k.caches.Get()
	for ; open == nil || open.vouchers[in.Home.Namespace] == nil; open, changed = k.caches.Get() {
		if !watched.Await(ctx, changed) {
			return ctx.Err()
		}
	}
	// A pod that is restored during a cut has its Secret still, and could get no other.
	if open.secrets[in.Home.Namespace].of(in.Offload.HostNamespace, in.Home.UID) != nil {
		return nil
	}
	return create(ctx, open.vouchers[in.Home.Namespace], in.Home, in.Offload.HostNamespace)
}

// create makes a pod's Secret. One that exists, with the pod's UID in its name, is from an earlier try.
func create(ctx context.Context, v *voucher, home *corev1.Pod, hostNamespace string) error {
	secret, err := issue(ctx, v, home, hostNamespace)
	if secret == nil {
		return err
	}
	_, err = v.link.Host.Client.CoreV1().Secrets(hostNamespace).Create(ctx, secret, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("storing the pod's tokens in %s: %w", v.link.Host.Name, err)
	}
	return nil
}

func (k *Keeper) translate(in pods.Input, host *corev1.Pod) error {
	var proxyIP string
	if in.Offload.APIAccess == contract.APIAccessHome {
		open, _ := k.caches.Get()
		if open == nil || !open.proxy.Synced() {
			return errors.New("the relay's Service has not been read yet")
		}
		name := contract.RelayName(k.link.ID)
		service := open.proxy.Get(contract.Namespace, name)
		if service == nil {
			return link.Refuse("NoAPIProxy", "cluster %s has no Service %s/%s, through which this pod would reach its API server; apply the fleet there",
				k.link.Host.Name, contract.Namespace, name)
		}
		proxyIP = service.Spec.ClusterIP
	}
	translate(&host.Spec, in.Offload.APIAccess, in.Home.UID, proxyIP, in.Link.Home.Domain())
	return nil
}

// tokenSecrets holds the metadata of the link's Secrets in one namespace of the host. The copier shares its watch.
type tokenSecrets struct {
	*cluster.Cache[metav1.PartialObjectMetadata]
}

// of returns the Secret that holds a home pod's tokens, or nil.
func (s tokenSecrets) of(hostNamespace string, home types.UID) *metav1.PartialObjectMetadata {
	if secret := s.Get(hostNamespace, secretName(home)); secret != nil && secret.Labels[Label] != "" {
		return secret
	}
	return nil
}
