package cli

import (
	"bufio"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text"
	"github.com/exclave-dev/exclave/test/must"
)

func TestColourOnATerminal(t *testing.T) {
	const plain, painted = `a.yaml:1:2: warning: \x1b[2J`, "\x1b[1ma.yaml:1:2:\x1b[0m \x1b[33mwarning:\x1b[0m " + `\x1b[2J`
	problems := fleet.Problems{{Position: text.Position{File: "a.yaml", Line: 1, Column: 2}, Message: "\x1b[2J", Warning: true}}
	for name, test := range map[string]struct{ term, noColor, want string }{
		"is on":                 {"xterm", "", painted},
		"is off under NO_COLOR": {"xterm", "1", plain},
		"is off on a dumb one":  {"dumb", "", plain},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TERM", test.term)
			t.Setenv("NO_COLOR", test.noColor)
			screen, terminal, err := pty.Open()
			must.Succeed(t, err)
			defer screen.Close()
			defer terminal.Close()

			printProblems(terminal, problems)
			line, err := bufio.NewReader(screen).ReadString('\n')
			must.Succeed(t, err)
			if got := strings.TrimSpace(line); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
