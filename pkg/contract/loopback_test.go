package contract

import "testing"

func TestIsLoopbackURL(t *testing.T) {
	for server, want := range map[string]bool{
		"http://localhost":               true,
		"https://127.0.0.2:6443":         true,
		"https://[::1]:6443":             true,
		"https://[::ffff:127.0.0.1]":     true,
		"https://0.0.0.0":                false,
		"http://localhost.example.com":   false,
		"http://127.0.0.1.example.com":   false,
		"http://localhost@example.com/a": false,
		"http://[::1":                    false,
		"":                               false,
	} {
		if got := IsLoopbackURL(server); got != want {
			t.Errorf("%q: got %t", server, got)
		}
	}
}
