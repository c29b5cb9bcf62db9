package build

import (
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render"
)

// childVariable makes this program a child, and holds its settings. Parent and
// child are one binary, so what they exchange (in gob) needs no version.
const childVariable = "EXCLAVE_BUILD_CHILD"

// exitMemory is the status of a child that went past its limit.
const exitMemory = 86

// request is one step for a child: a fleet, some units, or some patches.
type request struct {
	Dir   string
	Fleet string
	Units []unit

	Patches []fleet.Patch
	Objects []render.Object
}

type response struct {
	// Refusal says which limit ended the step, as the rest of a sentence.
	Refusal string
	// Error is a failure that the repository did not cause.
	Error string

	// Fleet is JSON, which keeps what gob would lose, such as a pointer to a zero value.
	Fleet    []byte
	Reads    reads
	Problems fleet.Problems
	Parts    []*part
	Patched  []patchedObject
}
