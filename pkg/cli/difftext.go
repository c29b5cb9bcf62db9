package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	textdiff "github.com/rogpeppe/go-internal/diff"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const indent = "      "

func printCompared(w io.Writer, compared []comparedCluster) {
	paint := colorsFor(w)
	labels := map[string]string{
		"create": paint.green("+ create"), "update": paint.yellow("~ update"), "prune": paint.red("- prune "),
		"hold": "! hold  ", "leave": "= leave ",
	}
	for _, cluster := range compared {
		for i, object := range cluster.Objects {
			switch {
			case i > 0 && object.App == cluster.Objects[i-1].App:
			case object.App == "":
				_, _ = fmt.Fprintln(w, paint.bold(cluster.Cluster))
			default:
				_, _ = fmt.Fprintln(w, paint.bold("App "+phrase.OneLine(object.App)+" in "+cluster.Cluster))
			}
			_, _ = fmt.Fprintln(w, " ", labels[object.Action], phrase.OneLine(strings.TrimSuffix(object.String()+": "+object.Note, ": ")))
			for _, field := range object.Fields {
				printField(w, field, paint)
			}
			for _, path := range object.Kept {
				_, _ = fmt.Fprintf(w, "%s%s: stays, though Git does not state it\n", indent, phrase.OneLine(path))
			}
		}
	}
}

func printField(w io.Writer, field object.FieldChange, paint colors) {
	var from, to string
	if json.Unmarshal(field.From, &from) != nil || json.Unmarshal(field.To, &to) != nil || !strings.Contains(from+to, "\n") {
		value := func(encoded json.RawMessage) string {
			if encoded == nil {
				return "(none)"
			}
			return phrase.OneLine(string(encoded))
		}
		_, _ = fmt.Fprintf(w, "%s%s: %s -> %s\n", indent, phrase.OneLine(field.Path), paint.red(value(field.From)), paint.green(value(field.To)))
		return
	}
	// A file inside an object reads best line by line.
	_, _ = fmt.Fprintf(w, "%s%s:\n", indent, phrase.OneLine(field.Path))
	_, hunks, _ := strings.Cut(string(textdiff.Diff("live", []byte(from), "git", []byte(to))), "+++ git\n")
	for line := range strings.Lines(hunks) {
		switch line = phrase.OneLine(strings.TrimSuffix(line, "\n")); line[0] {
		case '-':
			line = paint.red(line)
		case '+':
			line = paint.green(line)
		}
		_, _ = fmt.Fprintln(w, indent+" ", line)
	}
}
