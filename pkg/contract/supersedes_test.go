package contract

import "testing"

func TestWhichAddressReplacesAnother(t *testing.T) {
	at := func(endpoint, serverName, ca string) Credential {
		return Credential{Endpoints: []string{endpoint}, ServerName: serverName, CA: []byte(ca)}
	}
	public, inside := at("https://api.example.com", "", "a"), at("https://192.0.2.1:6443", APIServiceName, "a")
	for name, test := range map[string]struct {
		held, current    Credential
		fromInside, want bool
	}{
		"the same":                     {public, public, false, false},
		"a new name":                   {public, at("https://new.example.com", "", "a"), false, true},
		"a tunnel on a laptop":         {public, at("https://127.0.0.1:6443", "", "a"), false, false},
		"a new CA, through a tunnel":   {public, at("https://localhost:6443", "", "b"), false, true},
		"another loopback port":        {at("https://127.0.0.1:1", "", "a"), at("https://127.0.0.1:2", "", "a"), false, true},
		"the cluster's own endpoints":  {public, inside, true, false},
		"those, when they have moved":  {inside, at("https://192.0.2.2:6443", APIServiceName, "a"), true, true},
		"a kubeconfig's, in their way": {inside, public, false, true},
	} {
		if got := test.current.Supersedes(test.held, test.fromInside); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
