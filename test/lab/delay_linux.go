package lab

import (
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/exclave-dev/exclave/test/must"
)

const delayDevice = "delay0"

// Delay puts a round trip between a whole cluster's node and Gateway, until the test ends.
// It holds packets, not bytes, so TCP's own windows count as on a real line. Not every kernel has netem.
func (c *Cluster) Delay(t testing.TB, roundTrip time.Duration) {
	t.Helper()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	near, far := openDelayDevice(t, c.lab.network), openDelayDevice(t, c.network)
	for from, to := range map[*os.File]*os.File{near: far, far: near} {
		held := make(chan heldPacket, 1<<16)
		running.Go(func() { hold(from, held, roundTrip/2) })
		running.Go(func() {
			for packet := range held {
				time.Sleep(time.Until(packet.due))
				_, _ = to.Write(packet.bytes) // One that cannot be delivered is lost, as on any line.
			}
		})
	}
	const route = `ip link set $0 up && ip route add $1 dev $0 src $2`
	Run(t, c.lab.Command("sh", "-c", route, delayDevice, c.Address, Gateway)).OK(t)
	Run(t, c.Command("sh", "-c", route, delayDevice, Gateway, c.Address)).OK(t)
}

type heldPacket struct {
	bytes []byte
	due   time.Time
}

func hold(from *os.File, held chan<- heldPacket, delay time.Duration) {
	defer close(held)
	for buffer := make([]byte, 1<<17); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		held <- heldPacket{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}

// openDelayDevice asks for TCP in pieces of 64 KiB, so that the line takes little of the processor.
// Its routes go when it is closed.
func openDelayDevice(t testing.TB, in network) (device *os.File) {
	request, err := unix.NewIfreq(delayDevice)
	must.Succeed(t, err)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	var fd int
	must.Succeed(t, in.enter(func() (err error) {
		fd, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		return err
	}))
	must.Succeed(t, unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
	must.Succeed(t, unix.IoctlSetInt(fd, unix.TUNSETOFFLOAD, unix.TUN_F_CSUM|unix.TUN_F_TSO4))
	device = os.NewFile(uintptr(fd), delayDevice)
	t.Cleanup(func() { _ = device.Close() })
	return device
}
