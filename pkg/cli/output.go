package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/phrase"
)

// outputFlag is -o.
type outputFlag struct {
	format  string
	formats []string
}

// register adds the flag. The first format is the default.
func (f *outputFlag) register(cmd *cobra.Command, formats ...string) {
	f.format, f.formats = formats[0], formats
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(formats, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (*outputFlag) Type() string     { return "format" }
func (f *outputFlag) String() string { return f.format }

func (f *outputFlag) Set(format string) error {
	if format = strings.ToLower(format); !slices.Contains(f.formats, format) {
		return fmt.Errorf("use one of %s", strings.Join(f.formats, ", "))
	}
	f.format = format
	return nil
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// colours paints text for a terminal, and leaves it plain elsewhere and under NO_COLOR.
type colours struct{ on bool }

func coloursFor(w io.Writer) colours { return colours{isTerminal(w) && os.Getenv("NO_COLOR") == ""} }

func (c colours) bold(text string) string   { return c.paint("1", text) }
func (c colours) red(text string) string    { return c.paint("31", text) }
func (c colours) green(text string) string  { return c.paint("32", text) }
func (c colours) yellow(text string) string { return c.paint("33", text) }

func (c colours) paint(code, text string) string {
	if !c.on {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// sortProblems orders problems by place, and says each once however many clusters share it.
func sortProblems(problems fleet.Problems) fleet.Problems {
	return slices.Compact(slices.SortedFunc(slices.Values(problems), func(a, b fleet.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	}))
}

// printProblems prints one problem a line, as file:line:column: message.
func printProblems(w io.Writer, problems fleet.Problems) {
	paint := coloursFor(w)
	for _, p := range sortProblems(problems) {
		place, message := paint.bold(phrase.OneLine(p.Position.String())+":"), phrase.OneLine(p.Message)
		if p.Warning {
			message = paint.yellow("warning:") + " " + message
		}
		_, _ = fmt.Fprintln(w, place, message)
	}
}
