package plan

import (
	"fmt"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// Sentence is Exclave's words with the repository's names marked in them, so
// that each format can keep those names as text.
type Sentence string

const (
	nameStart = "\x01"
	nameEnd   = "\x02"
	// longestName is past any name that Kubernetes allows.
	longestName = 400
)

func name(text string) Sentence {
	return Sentence(nameStart + shorten(phrase.OneLine(text), longestName) + nameEnd)
}

// names gives "a, b and c", or "a, b and 7 more".
func names(list []string, most int) Sentence {
	if len(list) > most+1 {
		return Sentence(fmt.Sprintf("%s and %d more", join(list[:most]), len(list)-most))
	}
	if len(list) < 2 {
		return join(list)
	}
	return join(list[:len(list)-1]) + " and " + name(list[len(list)-1])
}

func join(list []string) Sentence {
	return Sentence(strings.Join(mapped(list, func(text string) string { return string(name(text)) }), ", "))
}

// plain is not called String, or formatting one sentence into another would drop its marks.
func (s Sentence) plain() string {
	return strings.ReplaceAll(strings.ReplaceAll(string(s), nameStart, ""), nameEnd, "")
}

// MarshalText gives the plain words.
func (s Sentence) MarshalText() ([]byte, error) { return []byte(s.plain()), nil }

// markdown puts each name in a code span, where nothing is markup, a link or a mention.
func (s Sentence) markdown() string {
	var text strings.Builder
	for part := range strings.SplitSeq(string(s), nameEnd) {
		words, name, marked := strings.Cut(part, nameStart)
		if text.WriteString(words); !marked {
			continue
		}
		ticks := ticksFor(name, 1)
		if len(ticks) > 1 || name == "" {
			name = " " + name + " "
		}
		text.WriteString(ticks + name + ticks)
	}
	return text.String()
}

// ticksFor returns more backticks in a row than the text has.
func ticksFor(text string, least int) string {
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", max(least, longest+1))
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
