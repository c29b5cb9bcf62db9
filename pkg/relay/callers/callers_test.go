package callers

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/relay/netpol"
	"github.com/exclave-dev/exclave/test/must"
)

func TestIndex(t *testing.T) {
	pod := func(uid, year, status string) *netpol.Pod {
		return netpol.NewPod(must.Parse[corev1.Pod](t, "{metadata: {uid: "+uid+", creationTimestamp: '"+year+"-01-01T00:00:00Z'}, spec: {nodeName: one}, status: {"+status+"}}"))
	}
	const running = "phase: Running, podIPs: [{ip: 192.0.2.1}]"
	address, noneStarting := netip.MustParseAddr("192.0.2.1"), func(starting []*netpol.Pod) bool { return len(starting) == 0 }
	var i Index
	i.Set(pod("ended", "2027", "phase: Succeeded, podIPs: [{ip: 192.0.2.1}]"))
	if found := i.Await(t.Context(), address, time.Hour, noneStarting); found != nil {
		t.Errorf("the address is still %s's", found.UID)
	}

	i.Set(pod("new", "2026", "phase: Pending"))
	found := i.Await(t.Context(), address, time.Hour, func(starting []*netpol.Pod) bool {
		i.Set(pod("new", "2026", running)) // Its kubelet reports while the call waits.
		return noneStarting(starting)
	})
	if found == nil || found.UID != "new" {
		t.Errorf("a starting pod's call is taken for %v's", found)
	}

	i.Set(pod("old", "2025", running))
	if uid := i.At(address).UID; uid != "new" {
		t.Errorf("an address that was used again is %s's", uid)
	}
	i.Delete("new")
	i.Delete("old")
	if found := i.At(address); found != nil {
		t.Errorf("the address is still %s's", found.UID)
	}
}

func TestNodeAddresses(t *testing.T) {
	for metadata, want := range map[string][]string{
		"": {"192.0.2.1"},
		"annotations: {flannel.alpha.coreos.com/backend-type: vxlan}":   {"192.0.2.1", "10.1.2.0", "10.1.2.1"},
		"annotations: {projectcalico.org/IPv4IPIPTunnelAddr: 10.1.2.9}": {"192.0.2.1", "10.1.2.9"},
		"labels: {exclave.dev/host: east}":                              nil,
	} {
		var got []string
		for _, a := range nodeAddresses(must.Parse[corev1.Node](t, "{metadata: {"+metadata+"}, spec: {podCIDRs: [10.1.2.0/24]}, status: {addresses: [{address: 192.0.2.1}]}}")) {
			got = append(got, a.Address)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
	if got := gatewayIn("Iface\tDestination\tGateway\neth0\t0000C80A\t00000000\neth0\t00000000\t0A00000A\n"); got.String() != "10.0.0.10" {
		t.Errorf("the gateway is %s", got)
	}
}
