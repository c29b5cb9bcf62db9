package status

import (
	"crypto/sha256"
	"errors"
	"time"
	"unique"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// news is the latest that a follower has learned of its cluster. It is replaced, never changed.
type news struct {
	reading reading
	home    home
	history histories
	// version is that of the head's ConfigMap, and inventory changes with the cluster's objects.
	version   string
	inventory [sha256.Size]byte
	// session is nil while the cluster does not answer.
	session *session
}

var errNotAnswered = errors.New("it has not answered yet")

func noNews() *news {
	waiting := state.Status{Reason: state.Unknown, Message: errNotAnswered.Error()}
	return &news{reading: reading{head: state.Head{Status: waiting}, loading: true}, home: home{err: errNotAnswered}}
}

// lose keeps what was known of a cluster that was last heard from at some time.
func (n *news) lose(err error, heard time.Time) {
	failure, read := reconcile.StatusOf(state.Record{}, err), &n.reading
	if read.head.Status.Reason != failure.Reason {
		read.head.Status.Since = time.Now()
	}
	read.head.Status.Reason, read.head.Status.Message = failure.Reason, withoutCredentials(failure.Message)
	if read.lastSeen.IsZero() && read.extent == wholeState {
		read.lastSeen = heard
	}
	read.loading, read.holder = false, ""
	n.home.lose(errors.New(read.head.Status.Message), heard)
	n.session = nil
}

// histories holds each App's releases. The same few are in every cluster, apart from their times, so they are shared.
type histories map[string][]sharedRelease

type sharedRelease struct {
	release unique.Handle[state.Release]
	at      int64
}

func historiesOf(head state.Head) histories {
	share := func(releases []state.Release) []sharedRelease {
		shared := make([]sharedRelease, len(releases))
		for i, release := range releases {
			at := release.At.UnixNano()
			// The digest of the content differs in each cluster, and tells a reader nothing.
			release.At, release.Content = time.Time{}, ""
			shared[i] = sharedRelease{unique.Make(release), at}
		}
		return shared
	}
	all := histories{fleet.ManifestsApp: share(head.History)}
	for _, app := range head.Apps {
		all[app.Name] = share(app.History)
	}
	return all
}

func (h histories) of(app string) (releases []Release) {
	for _, shared := range h[app] {
		release := shared.release.Value()
		release.At = time.Unix(0, shared.at).UTC()
		releases = append(releases, releaseOf(release))
	}
	return releases
}
