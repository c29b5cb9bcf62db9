package resolver

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
	"github.com/exclave-dev/exclave/pkg/relay/netpol"
)

// sockets returns a UDP and a TCP socket on one loopback port.
func sockets(t *testing.T) (net.PacketConn, net.Listener) {
	for range 20 {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = tcp.Close() })
		if udp, err := net.ListenPacket("udp", tcp.Addr().String()); err == nil {
			t.Cleanup(func() { _ = udp.Close() })
			return udp, tcp
		}
	}
	t.Fatal("found no free port")
	return nil, nil
}

// hostDNS knows a Service of its own, an outside name, and a headless copy with more pods than fit a UDP answer.
func hostDNS(w dns.ResponseWriter, question *dns.Msg) {
	reply := new(dns.Msg).SetReply(question)
	if name := question.Question[0].Name; name == "hub.other.svc.host.example." || name == "example.com." {
		address, _ := dns.NewRR(name + " 5 IN A 192.0.2.99")
		reply.Answer = append(reply.Answer, address)
	} else if name != "db.hq-shop.svc.host.example." {
		reply.Rcode = dns.RcodeNameError
	} else {
		for i := range 40 {
			service, _ := dns.NewRR(fmt.Sprintf("%s 5 IN SRV 0 0 80 db-%d.%s", name, i, name))
			address, _ := dns.NewRR(fmt.Sprintf("db-%d.%s 5 IN A 192.0.2.%d", i, name, i))
			reply.Answer, reply.Extra = append(reply.Answer, service), append(reply.Extra, address)
		}
	}
	reply.Truncate(room(w.LocalAddr().Network(), question))
	_ = w.WriteMsg(reply)
}

func TestAnswersInTheHomesNames(t *testing.T) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	hostUDP, hostTCP := sockets(t)
	for _, server := range []*dns.Server{{PacketConn: hostUDP}, {Listener: hostTCP}} {
		server.Handler = dns.HandlerFunc(hostDNS)
		running.Go(func() { _ = server.ActivateAndServe() })
	}
	deadUDP, deadTCP := sockets(t)
	udp, tcp := sockets(t)
	_, _ = deadUDP.Close(), deadTCP.Close()
	r := &resolver{
		upstreams: []string{deadTCP.Addr().String(), hostTCP.Addr().String()}, hostDomain: "host.example",
		directory: func() contract.Directory { return contract.Directory{{Namespace: "shop", HostNamespace: "hq-shop"}} },
		copyOf:    copies(map[string]string{"hq-shop/db": "", "hq-shop/alias": "db.hq-shop.svc.host.example", "hq-shop/stray": "hub.other.svc.host.example"}),
		pods:      &callers.Index{}, isNode: func(netip.Addr) bool { return false }, misses: make(chan miss, 8),
	}
	r.pods.Set(&netpol.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "hq-shop", UID: "web"}, Addresses: []netip.Addr{netip.MustParseAddr("127.0.0.1")}})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	running.Go(func() {
		if err := r.serve(ctx, udp, tcp); err != nil {
			t.Error(err)
		}
	})
	ask := func(network, name string) *dns.Msg {
		reply, _, err := (&dns.Client{Net: network}).Exchange(new(dns.Msg).SetQuestion(name, dns.TypeSRV), tcp.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		return reply
	}

	const name = "DB.shop.svc.cluster.local."
	whole := ask("tcp", name)
	if text := whole.String(); len(whole.Answer) != 40 || whole.Answer[0].Header().Name != name || strings.Contains(text, "hq-shop") ||
		whole.Extra[7].Header().Name != "db-7.db.shop.svc.cluster.local." {
		t.Errorf("the answer is\n%s", text)
	}
	if part := ask("udp", name); !part.Truncated || len(part.Answer) == 0 {
		t.Errorf("over UDP the answer is\n%s", part)
	}
	if alias := ask("tcp", "alias.shop.svc.cluster.local."); len(alias.Answer) != 41 || strings.Contains(alias.String(), "hq-shop") {
		t.Errorf("for an alias the answer is\n%s", alias)
	}
	for _, name := range []string{"example.com.svc.cluster.local.", "hub.other.svc.cluster.local.", "stray.shop.svc.cluster.local.", "hub.other.svc.host.example."} {
		if missing := ask("udp", name); missing.Rcode != dns.RcodeNameError || strings.Contains(missing.String(), "192.0.2.99") {
			t.Errorf("for %s the answer is\n%s", name, missing)
		}
	}
	reported := make(chan contract.Service, 8)
	running.Go(func() {
		r.reportMisses(ctx, func(_ context.Context, _ netip.Addr, service contract.Service) error { reported <- service; return nil })
	})
	if first := <-reported; first != (contract.Service{Namespace: "other", Name: "hub"}) {
		t.Errorf("the first miss to be reported is %v", first)
	}

	ended, end := context.WithCancel(ctx)
	end()
	if reply := r.answer(ended, "udp", netip.MustParseAddr("192.0.2.50"), new(dns.Msg).SetQuestion(name, dns.TypeA)); reply.Rcode != dns.RcodeRefused {
		t.Errorf("a pod of the host's own gets\n%s", reply)
	}
}

func TestFromResolvConf(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	if err := os.WriteFile(path, []byte("search exclave-system.svc.host.example svc.host.example\nnameserver 192.0.2.10\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	r, err := fromResolvConf(path)
	if err != nil || r.hostDomain != "host.example" || !slices.Equal(r.upstreams, []string{"192.0.2.10:53"}) {
		t.Errorf("got %+v, %v", r, err)
	}
}
