package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const commandsIntroduction = `<!-- Generated from the commands' help: go test ./pkg/cli -run TestCommandsPage -update -->
# Commands

SOURCE is a repository's folder, read as it stands, or a Git URL; see [Sources](sources.md). Where it is optional, the
default is the current folder. Data goes to stdout and progress to stderr. Colour appears only on a terminal, and
` + "`NO_COLOR`" + ` turns it off.

| Exit status | Means |
|---|---|
| 0 | all is fine |
| 1 | a finding: an invalid fleet, a difference, or a cluster or an App that is not Ready |
| 2 | the command could not do its work |

| Command | Does |
|---|---|
`

func commandsPage(root *cobra.Command) string {
	var index, sections strings.Builder
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&index, "| [`%s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
		fmt.Fprintf(&sections, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.Name(), cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short))
		if cmd.HasExample() {
			fmt.Fprintf(&sections, "\nExamples:\n%s\n", cmd.Example)
		}
		if cmd.HasAvailableFlags() {
			fmt.Fprintf(&sections, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(120))
		}
		sections.WriteString("```\n")
	}
	return commandsIntroduction + index.String() + sections.String()
}

func TestCommandsPage(t *testing.T) {
	const path = "../../docs/commands.md"
	want := commandsPage(newRootCommand())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run go test ./pkg/cli -run TestCommandsPage -update\n%s", path, diff)
	}
}

func TestEachCommandHasExamplesThatParse(t *testing.T) {
	root := newRootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, "#")
			if _, args, found := strings.Cut(line, "exclave "); found {
				if err := parseExample(args); err != nil {
					t.Errorf("%s: %v", strings.TrimSpace(line), err)
				}
			}
		}
	}
}

// parseExample checks the flags and arguments that come before any pipe or redirection.
func parseExample(line string) error {
	if end := strings.IndexAny(line, "|>)\\"); end >= 0 {
		line = line[:end]
	}
	cmd, args, err := newRootCommand().Find(strings.Fields(line))
	if err != nil {
		return err
	}
	return cmp.Or(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
}
