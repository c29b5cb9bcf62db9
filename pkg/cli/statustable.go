package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

func printStatus(w io.Writer, report status.Fleet) {
	paint := colorsFor(w)
	heading := report.Source
	if report.Revision != "" {
		heading += " is at " + phrase.Revision(report.Revision)
	}
	if heading = phrase.OneLine(heading); report.Problem != "" {
		heading += ": " + paint.red(phrase.OneLine(report.Problem))
	}
	_, _ = fmt.Fprintf(w, "%s\n\n", heading)

	// Each cell of a painted column, its heading too, has codes of one length, so the columns still line up.
	ready := func(yes bool, no string) string {
		if yes {
			return paint.green("True")
		}
		return paint.red(no)
	}
	rows := [][]string{{"CLUSTER", "REVISION", paint.paint("39", "READY"), "DRIFT", "HELD BY", "SINCE", "WHY"}}
	var details []string
	for _, c := range report.Clusters {
		why := statusMessages(c.Status)
		if !c.Ready {
			why = slices.Concat([]string{string(c.Reason)}, why)
			if len(why) > 1 {
				why = slices.Replace(why, 0, 2, why[0]+": "+why[1])
			}
		}
		// A folder's digest says nothing of a commit.
		alike := strings.Contains(c.Revision, "sha1:") == strings.Contains(report.Revision, "sha1:")
		if c.Revision != "" && report.Revision != "" && alike && c.Revision != report.Revision && len(why) == 0 {
			why = []string{"not on the source's revision"}
		}
		holder, not := c.Holder, "False"
		if c.Via != "" {
			holder = "(via " + c.Via + ")"
		}
		if c.Reason == state.Unknown {
			not = "Unknown"
		}
		first := ""
		if len(why) > 0 {
			first = why[0]
		}
		rows = append(rows, []string{c.Name, dash(phrase.Revision(c.Revision)), ready(c.Ready, not), drift(c.Status), dash(holder), age(c.Since), phrase.OneLine(first)})
		for _, more := range why[min(1, len(why)):] {
			details = append(details, c.Name+": "+more)
		}
		details = append(details, namedObjects(c)...)
	}
	printTable(w, rows)

	if len(report.Links) > 0 {
		rows = [][]string{{"HOME", "HOST", paint.paint("39", "READY"), "NODES", "SINCE", "WHY"}}
		for _, l := range report.Links {
			rows = append(rows, []string{l.Home, l.Host, ready(l.Ready, "False"), fmt.Sprintf("%d/%d", l.ReadyNodes, l.Nodes), age(l.Since), phrase.OneLine(l.Message)})
		}
		_, _ = fmt.Fprintln(w)
		printTable(w, rows)
	}
	for i, detail := range details {
		if i == 0 {
			_, _ = fmt.Fprintln(w)
		}
		_, _ = fmt.Fprintln(w, phrase.OneLine(detail))
	}
}

// statusMessages is all that a status has to say, the most pressing first.
func statusMessages(status state.Status) []string {
	said := []string{status.Message, status.Behind, status.Notice, status.Contested.String()}
	if status.Held.Count > 0 && status.Reason != state.PruneHeld {
		said = append(said, "not pruned: "+status.Held.String())
	}
	if status.Deleting.Count > 0 {
		said = append(said, "deleting: "+status.Deleting.String())
	}
	if status.Unwatched.Count > 0 {
		said = append(said, "not watched: "+status.Unwatched.String())
	}
	if status.Leaving.Count > 0 {
		said = append(said, "leaving: "+status.Leaving.String())
	}
	if status.Drifted.Count > 0 && status.Contested.Count == 0 {
		said = append(said, "drift: "+status.Drifted.String())
	}
	return slices.DeleteFunc(said, func(remark string) bool { return remark == "" })
}

// namedObjects lists the objects that a remark only counts.
func namedObjects(c status.Cluster) []string {
	var lines []string
	for i, findings := range []state.Findings{c.Held, c.Drifted, c.Contested, c.Leaving, c.Deleting, c.Unwatched} {
		if findings.Count < 2 {
			continue
		}
		var names []string
		for _, finding := range findings.First {
			names = append(names, finding.Object)
		}
		if more := findings.Count - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		lines = append(lines, fmt.Sprintf("%s: %s: %s", c.Name, []string{"held back", "drifted", "contested", "leaving", "deleting", "not watched"}[i], strings.Join(names, ", ")))
	}
	return lines
}

func drift(status state.Status) string {
	switch {
	case status.Drifted.Count > 0:
		return phrase.Count(status.Drifted.Count, "object")
	case time.Since(status.LastRepair.At) < 24*time.Hour:
		return "repaired " + age(status.LastRepair.At) + " ago"
	case !status.Written:
		return "-"
	}
	return "none"
}

func age(since time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(time.Since(since), 0))
}

func dash(text string) string { return phrase.OneLine(cmp.Or(text, "-")) }

func printTable(w io.Writer, rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
	for line := range strings.Lines(text.String()) {
		_, _ = fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}
