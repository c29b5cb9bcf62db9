// Package page reads the commands that a page of the manual shows, so that a test can run them.
package page

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// Step is a command with the output that a page shows for it, or else a file to write.
type Step struct {
	Command, Shown string
	File, Content  string
	// Replaces is the lines of File whose place Content takes. When it is empty, Content is all of the file.
	Replaces string
}

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// Read returns a page, by its path from the root of the checkout.
func Read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(lab.Root(t), name))
	must.Succeed(t, err)
	return string(text)
}

// Steps reads a page's console blocks, and the YAML and diff blocks whose first line names a file.
func Steps(t *testing.T, page string) []Step {
	t.Helper()
	var steps []Step
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch language, body := block[1], block[2]; language {
		case "yaml":
			first, content, _ := strings.Cut(body, "\n")
			if file, named := strings.CutPrefix(first, "# "); named {
				steps = append(steps, Step{File: file, Content: content})
			}
		case "diff":
			first, lines, _ := strings.Cut(body, "\n")
			if file, named := strings.CutPrefix(first, "# "); named {
				steps = append(steps, edit(file, lines))
			}
		case "console":
			if !strings.HasPrefix(body, "$ ") {
				t.Fatalf("this console block does not start with a command:\n%s", body)
			}
			for line := range strings.Lines(body) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					steps = append(steps, Step{Command: strings.TrimSpace(command)})
				} else {
					steps[len(steps)-1].Shown += line
				}
			}
		}
	}
	return steps
}

func edit(file, diff string) Step {
	step := Step{File: file}
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			step.Replaces += line[1:]
		}
		if line[0] != '-' {
			step.Content += line[1:]
		}
	}
	return step
}

// Compare checks output against what the page shows, in which ... stands for any text.
// The width of a gap does not matter, since tables size their columns to their content.
func (s Step) Compare(output string) error {
	pattern := strings.Join(strings.Fields(regexp.QuoteMeta(s.Shown)), `\s*`)
	pattern = `(?s)^\s*` + strings.ReplaceAll(pattern, `\.\.\.`, `.*`) + `\s*$`
	if !regexp.MustCompile(pattern).MatchString(output) {
		return fmt.Errorf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", s.Command, output, s.Shown)
	}
	return nil
}

// PathWith returns a PATH setting under which a shell finds these programs first.
func PathWith(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range programs {
		must.Succeed(t, os.Symlink(program, filepath.Join(dir, filepath.Base(program))))
	}
	return "PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")
}
