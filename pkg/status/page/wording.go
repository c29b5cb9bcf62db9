package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// ref is some text, and where it leads if anywhere.
type ref struct{ Text, Href string }

// notice is something that a view says before all else. Age, if any, follows the title.
type notice struct {
	Tone           tone
	Title, Message string
	Age            time.Time
}

// brief bounds a message, whose length is up to a cluster or a repository.
func brief(message string) string { return phrase.Shorten(message, 800) }

// commit is the digits by which people know a revision, or all of a tag.
func commit(revision string) string {
	short := phrase.Revision(revision)
	return short[strings.LastIndex(short, ":")+1:]
}

func age(at, now time.Time) string {
	// Clocks differ a little, and nothing has happened "in 1s".
	if ahead := at.Sub(now); ahead > time.Minute {
		return "in " + duration.ShortHumanDuration(ahead)
	}
	return duration.ShortHumanDuration(max(now.Sub(at), 0)) + " ago"
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// decimal rounds a number, and writes no zeros at its end.
func decimal(n float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(n*scale)/scale, 'f', -1, 64)
}

// someOf words a list as "a, b and c", or as "a, b and 5 more" if it has over most items.
func someOf(refs []ref, most int) (words []ref) {
	if len(refs) > most {
		refs = append(refs[:most-1:most-1], ref{Text: fmt.Sprintf("%d more", len(refs)-most+1)})
	}
	for i, r := range refs {
		switch {
		case i == 0:
		case i == len(refs)-1:
			words = append(words, ref{Text: " and "})
		default:
			words = append(words, ref{Text: ", "})
		}
		words = append(words, r)
	}
	return words
}
