package child

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text"
)

// FileStart is the place of a problem with a whole file or folder.
func FileStart(file string) text.Position { return text.Position{File: file, Line: 1, Column: 1} }

// ProblemAt returns one mistake.
func ProblemAt(at text.Position, format string, args ...any) fleet.Problems {
	return fleet.Problems{{Position: at, Message: fmt.Sprintf(format, args...)}}
}

// WarningAt returns one warning.
func WarningAt(at text.Position, format string, args ...any) fleet.Problems {
	return fleet.Problems{{Position: at, Message: fmt.Sprintf(format, args...), Warning: true}}
}
