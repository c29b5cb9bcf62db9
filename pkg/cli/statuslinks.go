package cli

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

func linkTable(links []status.Link, paint colors) [][]string {
	rows := [][]string{{"HOME", "HOST", readyHeading(paint), "NODES", "STATE", "RUNNING", "WAITING", "QUOTA", "EXPIRES", "SINCE", "WHY"}}
	for _, l := range links {
		running, waiting := "-", "-"
		if l.Usage != nil {
			running, waiting = strconv.Itoa(l.Usage.Pods.Running), strconv.Itoa(l.Usage.Pods.Waiting+l.Usage.Pods.Unplaced)
		}
		rows = append(rows, []string{
			l.Home, l.Host, booleanCell(l.Ready, paint), fmt.Sprintf("%d/%d", l.ReadyNodes, l.Nodes), dash(string(l.State)),
			running, waiting, dash(fullestQuota(l.Resources)), firstExpiry(l.Expires), age(l.Since), phrase.OneLine(l.Message),
		})
	}
	return rows
}

// fullestQuota shows the resource that is nearest to its quota, as in "cpu 10/12".
func fullestQuota(resources []status.Resource) string {
	text, fullest := "", -1.0
	for _, r := range resources {
		if r.Quota == nil {
			continue
		}
		// String changes a Quantity, and --watch would take that for news.
		quota, share := *r.Quota, 0.0
		if !quota.IsZero() {
			share = r.Requested.AsApproximateFloat64() / quota.AsApproximateFloat64()
		}
		if share > fullest {
			text, fullest = fmt.Sprintf("%s %s/%s", r.Name, &r.Requested, &quota), share
		}
	}
	return text
}

func firstExpiry(e contract.Expiry) string {
	times := slices.DeleteFunc([]time.Time{e.HomeCredential, e.HostCredential, e.Certificate}, time.Time.IsZero)
	if len(times) == 0 {
		return "-"
	}
	left := time.Until(slices.MinFunc(times, time.Time.Compare))
	if left <= 0 {
		return "expired"
	}
	return duration.HumanDuration(left)
}

// linkDetails says how old a cut link's figures are, and why pods wait, with one pod for each reason.
func linkDetails(links []status.Link) (lines []string) {
	// Several links may count a pod that has no host yet.
	said := map[string]bool{}
	for _, l := range links {
		if l.Usage == nil {
			continue
		}
		if !l.AsOf.IsZero() {
			lines = append(lines, fmt.Sprintf("%s to %s: its pods are shown as they were %s ago", l.Home, l.Host, age(l.AsOf)))
		}
		for _, line := range waitingLines(l) {
			if !said[line] {
				said[line], lines = true, append(lines, line)
			}
		}
	}
	return lines
}

func waitingLines(l status.Link) (lines []string) {
	const mostReasons = 3
	for _, count := range l.Usage.Pods.Reasons {
		at := slices.IndexFunc(l.Usage.Waiting, func(pod contract.PodReport) bool { return pod.State == count.State && pod.Reason == count.Reason })
		if at < 0 || report.Passing(count.Reason) && time.Since(l.Usage.Waiting[at].Since) < time.Minute {
			continue
		}
		if len(lines) == mostReasons {
			return append(lines, fmt.Sprintf("%s to %s: pods wait for more reasons, which -o json lists", l.Home, l.Host))
		}
		pod, subject := l.Usage.Waiting[at], fmt.Sprintf("%s to %s: %s waiting", l.Home, l.Host, phrase.Count(count.Pods, "pod"))
		if count.State == contract.PodUnplaced {
			subject = fmt.Sprintf("%s: %s with no host", l.Home, phrase.Count(count.Pods, "pod"))
		}
		line := fmt.Sprintf("%s (%s): %s/%s: %s", subject, count.Reason, pod.Namespace, pod.Name, pod.Message)
		if pod.Advice != "" {
			line += "; " + pod.Advice
		}
		lines = append(lines, line)
	}
	return lines
}
