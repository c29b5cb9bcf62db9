package apply

import (
	"strings"

	"github.com/tidwall/sjson"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

// skipReason is why an object is not written.
type skipReason int

const (
	notSkipped skipReason = iota
	// ignoredInGit and ignoredInCluster say where the mark is that leaves it alone.
	ignoredInGit
	ignoredInCluster
	// alreadyCreated is for an object that is only ever created, and is there.
	alreadyCreated
	// textLost is for an object of which the state has only an older text, or none.
	textLost
)

// marksOn adds those that others have put on the live object, which may be nil.
// Those that Exclave wrote there are an earlier revision's.
func marksOn(o object.Object, live *liveObject) marks.Set {
	if live == nil || o.Generated {
		return o.Marks()
	}
	return o.Marks().Union(live.othersMarks)
}

// sparingMarks leaves out of a manifest the keys under which others have put a mark that Git lacks.
func sparingMarks(o object.Object, live *liveObject) object.Object {
	if marksOn(o, live) == o.Marks() {
		return o
	}
	for path := range strings.FieldsSeq(live.othersMarkPaths) {
		if spared, err := sjson.DeleteBytes(o.JSON, path); err == nil {
			o.JSON = spared
		}
	}
	return o
}

func skipReasonFor(o object.Object, live *liveObject) skipReason {
	switch marked := marksOn(o, live); {
	case o.Lost:
		return textLost
	case marked.Ignore && live != nil && live.othersMarks.Ignore:
		return ignoredInCluster
	case marked.Ignore:
		return ignoredInGit
	case marked.CreateOnly && live != nil:
		return alreadyCreated
	}
	return notSkipped
}

// describe is empty for what status need not name.
func (r skipReason) describe() string {
	switch r {
	case ignoredInGit:
		return "a mark in Git turns its reconciling off"
	case ignoredInCluster:
		return "a mark in the cluster turns its reconciling off"
	case textLost:
		return "its text could not be stored, so it is left alone until its App takes it from Git"
	default:
		return ""
	}
}
