package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
	"github.com/exclave-dev/exclave/test/must"
)

// recorder lists the writes that it takes, and fails each that would allow port 666.
type recorder struct {
	networkingv1client.NetworkPolicyInterface
	failure error
	writes  []string
}

func (r *recorder) NetworkPolicies(string) networkingv1client.NetworkPolicyInterface { return r }

func (r *recorder) write(verb string, p *netpol.Policy) (*netpol.Policy, error) {
	if len(p.Spec.Ingress) == 0 {
		verb = "close"
	} else if p.Spec.Ingress[0].Ports[0].Port.IntVal == 666 {
		return nil, r.failure
	}
	r.writes = append(r.writes, verb+" "+p.Name)
	return p, nil
}

func (r *recorder) Create(_ context.Context, p *netpol.Policy, _ metav1.CreateOptions) (*netpol.Policy, error) {
	return r.write("create", p)
}

func (r *recorder) Update(_ context.Context, p *netpol.Policy, _ metav1.UpdateOptions) (*netpol.Policy, error) {
	return r.write("update", p)
}

func (r *recorder) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	r.writes = append(r.writes, "delete "+name)
	return nil
}

func TestWrite(t *testing.T) {
	type policies = []*netpol.Policy
	allowing := func(name string, port int) *netpol.Policy {
		return must.Parse[netpol.Policy](t, fmt.Sprintf("{metadata: {namespace: shop, name: %s}, spec: {policyTypes: [Ingress], ingress: [{ports: [{port: %d}]}]}}", name, port))
	}
	old, next, bad := allowing("old", 80), allowing("next", 80), allowing("next", 666)
	closed, elsewhere, opening := old.DeepCopy(), old.DeepCopy(), old.DeepCopy()
	closed.Spec.Ingress, elsewhere.Namespace = nil, "office"
	opening.Labels = map[string]string{contract.TunnelLabel: "hq-to-east"}
	refusal, outage := apierrors.NewForbidden(schema.GroupResource{}, "next", errors.New("exceeded quota")), apierrors.NewTooManyRequests("busy", 1)
	for name, c := range map[string]struct {
		existing, wanted policies
		failure          error
		want             string
	}{
		"no change":                              {policies{old}, policies{old}, nil, ""},
		"a change":                               {policies{old}, policies{allowing("old", 81)}, nil, "update old"},
		"a replacement comes first":              {policies{old}, policies{next}, nil, "create next, delete old"},
		"an outage changes nothing":              {policies{old}, policies{bad}, outage, ""},
		"a refused replacement":                  {policies{old}, policies{bad}, refusal, "close old"},
		"a refused change":                       {policies{next}, policies{bad}, refusal, "close next"},
		"a refusal that lasts":                   {policies{closed}, policies{bad}, refusal, ""},
		"a refusal that ends":                    {policies{closed}, policies{old}, nil, "update old"},
		"a refusal spares what is current":       {policies{old}, policies{old, bad}, refusal, ""},
		"a refusal holds up no other namespace":  {policies{elsewhere}, policies{bad}, refusal, "delete old"},
		"an opening never outlasts its own rule": {policies{opening}, policies{bad}, refusal, "delete old"},
	} {
		cluster := &recorder{failure: c.failure}
		err := Write(t.Context(), cluster, c.existing, c.wanted, func(*netpol.Policy) error { return nil })
		if got := strings.Join(cluster.writes, ", "); got != c.want || !errors.Is(err, c.failure) {
			t.Errorf("%s: it did %q, and returned %v", name, got, err)
		}
	}
}
