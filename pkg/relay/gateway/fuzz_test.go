package gateway

import (
	"bytes"
	"io"
	"net/netip"
	"testing"

	"github.com/exclave-dev/exclave/test/fuzz"
)

// Any packet that a pipe hands on can be judged, and what is made of it is a packet between the right addresses.
func FuzzFrames(f *testing.F) {
	var samples []string
	for _, ends := range [][2]string{{"10.1.0.5", "10.2.0.7"}, {"fd00:1::5", "fd00:2::7"}} {
		from, to := netip.MustParseAddr(ends[0]), netip.MustParseAddr(ends[1])
		ping := newICMP(from, to, [icmpSize]byte{128}, make([]byte, 20))
		udp := packet{bytes: bytes.Clone(ping.bytes)}
		udp.bytes[prefixSize+map[bool]int{true: 9, false: 6}[from.Is4()]] = protocolUDP
		sender := newPipe(nil, nil)
		sender.send(udp)
		sender.send(newICMP(to, from, [icmpSize]byte{3, 3}, udp.bytes[prefixSize:]))
		sender.tell(note{Addresses: []netip.Addr{from}})
		samples = append(samples, string(sender.waiting))
	}
	fuzz.Seed(f, samples...)
	f.Fuzz(func(t *testing.T, data []byte) {
		take := func(p packet) {
			if p.flow() < 0 {
				t.Errorf("its flow is %d", p.flow())
			}
			if passed := p.fromCallee(); passed.to != p.to || !p.meddles() && passed.from != p.from {
				t.Errorf("a packet from %s to %s became one from %s to %s", p.from, p.to, passed.from, passed.to)
			}
			if refusal, opens := p.refusal(); opens {
				if read, valid := parse(refusal.bytes); !valid || read.from != p.to || read.to != p.from || read.meddles() {
					t.Errorf("the refusal of %x is %x", p.bytes, refusal.bytes)
				}
			}
		}
		receiver := newPipe(struct {
			io.Reader
			io.WriteCloser
		}{Reader: bytes.NewReader(data)}, nil)
		for receiver.receive(take, func(note) {}) == nil {
		}
	})
}
