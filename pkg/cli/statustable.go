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

	rows := [][]string{{"CLUSTER", "REVISION", readyHeading(paint), "DRIFT", "HELD BY", "SINCE", "WHY"}}
	var details []string
	for _, c := range report.Clusters {
		why := whyOf(c.Status)
		// A folder's digest says nothing of a commit.
		alike := strings.Contains(c.Revision, "sha1:") == strings.Contains(report.Revision, "sha1:")
		if c.Revision != "" && report.Revision != "" && alike && c.Revision != report.Revision && len(why) == 0 {
			why = []string{"not on the source's revision"}
		}
		holder := c.Holder
		if c.Via != "" {
			holder = "(via " + c.Via + ")"
		}
		first, more := firstAndRest(why)
		rows = append(rows, []string{dash(c.Name), dash(phrase.Revision(c.Revision)), readyCell(c.Reason, paint), drift(c), dash(holder), age(c.Since), phrase.OneLine(first)})
		for _, message := range append(more, namedObjects(c.Status)...) {
			details = append(details, c.Name+": "+message)
		}
	}
	printTable(w, rows)

	if apps := foldApps(report.Clusters); len(apps) > 0 {
		cells, more := appTable(apps, paint)
		details = append(details, more...)
		_, _ = fmt.Fprintln(w)
		printTable(w, cells)
	}

	if len(report.Links) > 0 {
		details = append(details, linkDetails(report.Links)...)
		_, _ = fmt.Fprintln(w)
		printTable(w, linkTable(report.Links, paint))
	}
	for i, detail := range details {
		if i == 0 {
			_, _ = fmt.Fprintln(w)
		}
		_, _ = fmt.Fprintln(w, phrase.OneLine(detail))
	}
}

// readyHeading has color codes as long as those of its column's cells, so that the columns still line up.
func readyHeading(paint colors) string { return paint.paint("39", "READY") }

func readyCell(reason state.Reason, paint colors) string {
	if reason == state.Unknown {
		return paint.red("Unknown")
	}
	return booleanCell(reason == state.Ready, paint)
}

func booleanCell(yes bool, paint colors) string {
	if yes {
		return paint.green("True")
	}
	return paint.red("False")
}

// whyOf is statusMessages, led by the reason unless that is Ready.
func whyOf(status state.Status) []string {
	why := statusMessages(status)
	switch {
	case status.Reason == state.Ready:
		return why
	case len(why) == 0:
		return []string{string(status.Reason)}
	}
	why[0] = string(status.Reason) + ": " + why[0]
	return why
}

func firstAndRest(messages []string) (string, []string) {
	if len(messages) == 0 {
		return "", nil
	}
	return messages[0], messages[1:]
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
	if status.Warning != "" {
		said = append(said, "warning: "+status.Warning)
	}
	return slices.DeleteFunc(said, func(remark string) bool { return remark == "" })
}

// namedObjects lists the objects that a message only counts.
func namedObjects(c state.Status) []string {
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
		lines = append(lines, fmt.Sprintf("%s: %s", []string{"held back", "drifted", "contested", "leaving", "deleting", "not watched"}[i], strings.Join(names, ", ")))
	}
	return lines
}

// drift covers a cluster's manifests and its Apps.
func drift(c status.Cluster) string {
	drifted, repaired := c.Drifted.Count, c.LastRepair.At
	for _, app := range c.Apps {
		drifted, repaired = drifted+app.Drifted.Count, later(repaired, app.LastRepair.At)
	}
	switch {
	case drifted > 0:
		return phrase.Count(drifted, "object")
	case time.Since(repaired) < 24*time.Hour:
		return "repaired " + age(repaired) + " ago"
	case !c.Written:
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
