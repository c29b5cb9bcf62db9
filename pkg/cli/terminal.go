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

// colors paints text for a terminal, and leaves it plain elsewhere and under NO_COLOR.
type colors struct{ on bool }

func colorsFor(w io.Writer) colors { return colors{isTerminal(w) && os.Getenv("NO_COLOR") == ""} }

func (c colors) bold(text string) string   { return c.paint("1", text) }
func (c colors) red(text string) string    { return c.paint("31", text) }
func (c colors) green(text string) string  { return c.paint("32", text) }
func (c colors) yellow(text string) string { return c.paint("33", text) }

func (c colors) paint(code, text string) string {
	if !c.on {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
