package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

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
