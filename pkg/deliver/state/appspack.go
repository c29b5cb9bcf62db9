package state

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

const (
	// mostAppBytes leaves room in the ConfigMap for the head and the applied hashes,
	// and mostFallbackAppBytes among the fallback record's annotations for the outline.
	mostAppBytes         = 512 << 10
	mostFallbackAppBytes = 40 << 10
	shortDetail          = 80
)

// packedApps is the part of a head that is stored compressed.
type packedApps struct {
	Apps    []App     `json:"apps,omitempty"`
	History []Release `json:"history,omitempty"`
}

// packApps drops what only people read if that is needed to fit: first long messages, and then history.
func packApps(head Head, mostBytes int) ([]byte, error) {
	if len(head.Apps)+len(head.History) == 0 {
		return nil, nil
	}
	for _, trim := range []func(App) App{nil, withShortMessages, withoutHistory} {
		apps := head.Apps
		if trim != nil {
			apps = make([]App, len(head.Apps))
			for i, app := range head.Apps {
				apps[i] = trim(app)
			}
		}
		text, err := json.Marshal(packedApps{apps, head.History})
		if err != nil {
			return nil, err
		}
		if packed := deflate(text); len(packed) <= mostBytes {
			return packed, nil
		}
	}
	return nil, fmt.Errorf("the settings and status of %d Apps do not fit in it", len(head.Apps))
}

func withShortMessages(a App) App {
	short := func(message string) string { return phrase.Shorten(message, shortDetail) }
	a.Status = Status{Reason: a.Status.Reason, Message: short(a.Status.Message), Since: a.Status.Since, Written: a.Status.Written}
	a.BuildFailure, a.History = short(a.BuildFailure), slices.Clone(a.History)
	for i, release := range a.History {
		a.History[i].Message = short(release.Message)
	}
	return a
}

func withoutHistory(a App) App {
	a.History = nil
	return withShortMessages(a)
}

// withApps returns the head with what packApps packed. Version 1 state has none.
func withApps(head Head, packed []byte) (Head, error) {
	var stored packedApps
	if len(packed) > 0 {
		text, err := inflateUpTo(packed, 64<<20)
		if err != nil || json.Unmarshal(text, &stored) != nil {
			return Head{}, fmt.Errorf("%w: its Apps cannot be read", ErrDamaged)
		}
	}
	if len(stored.Apps) != head.AppSummary.Count {
		return Head{}, fmt.Errorf("%w: its head counts %d Apps, and it holds %d", ErrDamaged, head.AppSummary.Count, len(stored.Apps))
	}
	head.Apps, head.History = stored.Apps, stored.History
	return head, nil
}
