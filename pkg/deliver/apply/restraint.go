package apply

import (
	"strings"

	"github.com/tidwall/sjson"

	"github.com/exclave-dev/exclave/pkg/object/marks"
	"github.com/exclave-dev/exclave/pkg/render"
)

// restraint is why an object is not written.
type restraint int

const (
	unrestrained restraint = iota
	// ignoredInGit and ignoredInCluster say where the mark is that leaves it alone.
	ignoredInGit
	ignoredInCluster
	// alreadyCreated is for an object that is only ever created, and is there.
	alreadyCreated
)

// marksOf returns a manifest's marks. What Exclave generates has none, in Git or in
// the cluster: a link may annotate its own Nodes, and must not be able to pin them.
func marksOf(o render.Object) marks.Set {
	if o.Generated {
		return marks.Set{}
	}
	return marks.OfJSON(o.JSON)
}

// marksOn adds those that others have put on the live object, which may be nil.
// Those that Exclave wrote there are an earlier revision's.
func marksOn(o render.Object, live *sighting) marks.Set {
	if live == nil || o.Generated {
		return marksOf(o)
	}
	return marksOf(o).Union(live.othersMarks)
}

// sparingMarks leaves out of a manifest the keys under which others have put a mark that Git lacks.
func sparingMarks(o render.Object, live *sighting) render.Object {
	if marksOn(o, live) == marksOf(o) {
		return o
	}
	for path := range strings.FieldsSeq(live.othersMarkPaths) {
		if spared, err := sjson.DeleteBytes(o.JSON, path); err == nil {
			o.JSON = spared
		}
	}
	return o
}

func restraintOn(o render.Object, live *sighting) restraint {
	switch marked := marksOn(o, live); {
	case marked.Ignore && live != nil && live.othersMarks.Ignore:
		return ignoredInCluster
	case marked.Ignore:
		return ignoredInGit
	case marked.CreateOnly && live != nil:
		return alreadyCreated
	}
	return unrestrained
}

// describe is empty for what status need not name.
func (r restraint) describe() string {
	switch r {
	case ignoredInGit:
		return "a mark in Git turns its reconciling off"
	case ignoredInCluster:
		return "a mark in the cluster turns its reconciling off"
	default:
		return ""
	}
}
