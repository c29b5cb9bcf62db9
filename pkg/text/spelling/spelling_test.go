package spelling

import "testing"

func TestNearest(t *testing.T) {
	choices := []string{"HomeOrHosts", "HostsOnly", "home", "hosts", "podCIDRs"}
	for word, want := range map[string]string{
		"HostOnly": "HostsOnly", "hosts-only": "HostsOnly", "hmoe": "home", "host": "hosts", "pod_cidr": "podCIDRs", "Remote": "", "x": "", "": "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
