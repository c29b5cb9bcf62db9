package relay

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// setDeaf says whether a socket ignores what it is sent. Asking for a TTL that
// ordinary packets never have takes no privilege, as a filter or a firewall rule would.
func setDeaf(socket syscall.Conn, deaf bool) error {
	least := 0
	if deaf {
		least = 255
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		optionErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, least)
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, least) // An IPv4 socket has none.
	})
	return errors.Join(err, optionErr)
}
