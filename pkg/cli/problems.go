package cli

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// sharedProblems holds each problem once. An App's problem that names its cluster
// is kept with clusterPlaceholder for that name, beside the clusters that have it.
type sharedProblems map[fleet.Problem][]string

const clusterPlaceholder = "\x00"

func (found sharedProblems) add(cluster string, rendered build.Rendered) {
	for _, problem := range rendered.Problems {
		found[problem] = nil
	}
	for _, app := range rendered.Apps {
		for _, problem := range app.Problems {
			// One that counts its clusters reads the same in all of them already.
			if named := fmt.Sprintf("Cluster %q", cluster); !strings.Contains(problem.Message, named+" and ") {
				problem.Message = strings.ReplaceAll(problem.Message, named, clusterPlaceholder)
			}
			found[problem] = append(found[problem], cluster)
		}
	}
}

func (found sharedProblems) list() (problems fleet.Problems) {
	for problem, clusters := range found {
		if len(clusters) > 0 {
			named := fmt.Sprintf("Cluster %q", slices.Min(clusters))
			if len(clusters) > 1 {
				named += fmt.Sprintf(" and %d more", len(clusters)-1)
			}
			problem.Message = strings.ReplaceAll(problem.Message, clusterPlaceholder, named)
		}
		problems = append(problems, problem)
	}
	return sortProblems(problems)
}

// sortProblems orders problems by place, and says each once however many clusters share it.
func sortProblems(problems fleet.Problems) fleet.Problems {
	return slices.Compact(slices.SortedFunc(slices.Values(problems), func(a, b fleet.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	}))
}

// printProblems prints one problem a line, as file:line:column: message.
func printProblems(w io.Writer, problems fleet.Problems) {
	paint := colorsFor(w)
	for _, p := range sortProblems(problems) {
		place, message := paint.bold(phrase.OneLine(p.Position.String())+":"), phrase.OneLine(p.Message)
		if p.Warning {
			message = paint.yellow("warning:") + " " + message
		}
		_, _ = fmt.Fprintln(w, place, message)
	}
}

// printAnnotations prints GitHub Actions' workflow commands.
func printAnnotations(w io.Writer, problems fleet.Problems, folder string) {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, p := range problems {
		level := "error"
		if p.Warning {
			level = "warning"
		}
		_, _ = fmt.Fprintf(w, "::%s file=%s,line=%d,col=%d::%s\n",
			level, property.Replace(path.Join(folder, p.File)), max(p.Line, 1), max(p.Column, 1), message.Replace(p.Message))
	}
}

// workspaceFolder is the source's folder as a workflow names it. GitHub places
// an annotation by its path from the workspace, where the command runs.
func workspaceFolder(l *loadedFleet) string {
	if folder := l.source.String(); !strings.Contains(folder, ":") && filepath.IsLocal(folder) {
		return filepath.ToSlash(folder)
	}
	return "."
}
