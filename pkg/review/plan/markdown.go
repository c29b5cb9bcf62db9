package plan

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// commentSize leaves room for a workflow's own lines under GitHub's 65,536 characters.
const commentSize = 64_000

// room is the most that a comment shows of each thing.
type room struct{ lines, groups, risks int }

// Markdown returns the plan as a pull request's comment. To fit, it first
// shortens each list of objects, then leaves out clusters, and risks last.
func (p *Plan) Markdown() string {
	const leastLines = 8
	details := [][]string{changeLines(p.Fleet)}
	for _, group := range p.Groups {
		details = append(details, group.lines())
	}
	for most := (room{lines: 2048, groups: len(p.Groups), risks: len(p.Risks)}); ; {
		switch comment := p.comment(details, most); {
		case len(comment) <= commentSize:
			return comment
		case most.lines > leastLines:
			most.lines /= 2
		case most.groups > 0:
			most.groups = most.groups * 3 / 4
		case most.risks > 0:
			most.risks = most.risks * 3 / 4
		default:
			return p.summary().markdown() + "\n"
		}
	}
}

func (p *Plan) comment(details [][]string, most room) string {
	var text strings.Builder
	shortened := false
	leftOut := func(n int, noun string) string {
		if n <= 0 {
			return ""
		}
		shortened = true
		return "... and " + phrase.Count(n, "more "+noun) + "\n"
	}
	block := func(heading Sentence, lines []string) {
		body := strings.Join(lines[:min(len(lines), most.lines)], "\n") + "\n" + leftOut(len(lines)-most.lines, "line")
		fmt.Fprintf(&text, "\n%s\n\n<details><summary>Details</summary>\n\n%sdiff\n%s%[2]s\n\n</details>\n", heading.markdown(), ticksFor(body, 3), body)
	}

	text.WriteString("## Exclave plan\n")
	if len(p.Risks) > 0 {
		text.WriteString("\n### Risks\n\n")
		for _, risk := range p.Risks[:most.risks] {
			text.WriteString("- " + risk.Message.markdown() + "\n")
		}
		text.WriteString(leftOut(len(p.Risks)-most.risks, "risk"))
	}
	if len(p.Fleet)+len(p.Groups) > 0 {
		text.WriteString("\n### Changes\n")
	}
	if len(p.Fleet) > 0 {
		block(Sentence("The fleet: "+phrase.Count(len(p.Fleet), "document")), details[0])
	}
	for i, group := range p.Groups[:most.groups] {
		block(group.heading(8), details[i+1])
	}
	if more := leftOut(len(p.Groups)-most.groups, "group"); more != "" {
		text.WriteString("\n" + more)
	}
	if waves := p.waves(); len(waves) > 0 {
		text.WriteString("\n### Order\n\n")
		for _, wave := range waves[:min(len(waves), most.lines)] {
			text.WriteString("- " + wave.markdown() + "\n")
		}
		text.WriteString(leftOut(len(waves)-most.lines, "wave"))
	}
	text.WriteString("\n" + p.summary().markdown() + "\n")
	if shortened {
		text.WriteString("\n**This is shortened to fit a comment.** Run `exclave plan` for all of it.\n")
	}
	return text.String()
}
