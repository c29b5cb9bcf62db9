package contract

import (
	"net/netip"
	"net/url"
)

// IsLoopback is given a host without a port. It takes localhost in lower case only, since Go sends any other spelling to a proxy.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || host == "localhost"
}

// IsLoopbackURL is false of what is not a URL.
func IsLoopbackURL(server string) bool {
	u, err := url.Parse(server)
	return err == nil && IsLoopback(u.Hostname())
}
