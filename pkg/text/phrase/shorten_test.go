package phrase

import "testing"

func TestShortenKeepsTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "",
		"exactly twenty chars": "exactly twenty chars",
		"Job x: Invalid value: {long}: immutable": "Job x ...  immutable",
		"ééééééééééééééééééééé":                   "ééééé ... éééééééééé",
	} {
		if got := Shorten(text, 20); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
