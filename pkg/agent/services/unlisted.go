package services

import (
	"context"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/relay"
)

// reportUnlisted puts an event on a pod that has asked the relay for a name which its policy does not give it.
func (c *Carrier) reportUnlisted(ctx context.Context, argument string) (io.ReadWriteCloser, error) {
	service, address, err := relay.SplitCaller(argument)
	namespace, name, _ := strings.Cut(service, "/")
	if err != nil || validation.IsDNS1123Label(namespace) != nil || validation.IsDNS1035Label(name) != nil {
		return relay.Done(), nil //nolint:nilerr // No Service could have that name, so there is no entry to add.
	}
	pod, err := c.tunnel.streams.Callers.At(ctx, address)
	if err != nil {
		return nil, err
	}
	v, _ := c.view.Get()
	if v == nil || pod == nil || v.spaces[pod.Namespace] == nil {
		return nil, errUnread
	}
	home := pod.Decode()
	if namespace == home.Spec.Subdomain { // It is a peer's HOSTNAME.SUBDOMAIN, asked for before that peer has an address.
		return relay.Done(), nil
	}
	entry := fmt.Sprintf("{namespace: %s, name: %s}", namespace, name)
	v.recorder.Eventf(home, corev1.EventTypeWarning, "ServiceNotListed",
		"%s.%s does not resolve in %s; for the home's Service, add %s to services in OffloadPolicy %s, or for the host's, to hostServices",
		name, namespace, v.config.Host.Name, entry, v.spaces[pod.Namespace].Policy)
	return relay.Done(), nil
}
