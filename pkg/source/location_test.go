package source

import (
	"strings"
	"testing"
)

func TestLocation(t *testing.T) {
	for location, want := range map[string]string{
		"https://git.example/fleet.git":                  "https://git.example/fleet.git",
		"https://me:" + token + "@git.example/fleet.git": "https://git.example/fleet.git",
		"https://" + token + "@git.example/fleet.git":    "https://git.example/fleet.git",
		"ssh://git:" + token + "@git.example:2222/fleet": "ssh://git@git.example:2222/fleet",
		"git@git.example:team/fleet.git":                 "git@git.example:team/fleet.git",
		"https://me:" + token + "/x@git.example/fleet":   "malformed",
		"https://me:12/" + token + "@git.example/fleet":  "malformed",
		"https://git.example/fleet?token=" + token:       "--ref",
		"git://git.example/fleet":                        "not git://",
		"git.example/team/fleet":                         "no such folder",
		"location_test.go":                               "is a file",
	} {
		var got string
		if s, err := Open(location, Options{}); err != nil {
			got = err.Error()
		} else {
			got = s.String()
		}
		if !strings.Contains(got, want) || strings.Contains(got, token) {
			t.Errorf("%s gave %q, want %q", location, got, want)
		}
	}
}

// No password, however it is spelt, is shown.
func FuzzLocation(f *testing.F) {
	f.Add("p@ss/word", "git.example/fleet.git")
	f.Add("1#", "[::1]:22/fleet?x")
	f.Fuzz(func(t *testing.T, password, rest string) {
		if strings.Contains(rest, token) {
			t.Skip()
		}
		parsed, err := parseLocation("https://me:" + password + token + "@" + rest)
		if shown := parsed.public; strings.Contains(shown, token) || err != nil && strings.Contains(err.Error(), token) {
			t.Errorf("shown as %q, %v", shown, err)
		}
	})
}
