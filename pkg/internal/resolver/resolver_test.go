package resolver

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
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

// hostDNS knows one headless Service, with more pods than fit a UDP answer.
func hostDNS(w dns.ResponseWriter, question *dns.Msg) {
	reply := new(dns.Msg).SetReply(question)
	if name := question.Question[0].Name; name != "db.hq-shop.svc.host.example." {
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
	}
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
	if missing := ask("udp", "db.other.svc.cluster.local."); missing.Rcode != dns.RcodeNameError {
		t.Errorf("for an unknown name the answer is\n%s", missing)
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
