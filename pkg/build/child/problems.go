package child

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// FileStart is the place of a problem with a whole file or folder.
func FileStart(file string) fleet.Position { return fleet.Position{File: file, Line: 1, Column: 1} }

// ProblemAt returns one mistake.
func ProblemAt(at fleet.Position, format string, args ...any) fleet.Problems {
	return fleet.Problems{{Position: at, Message: fmt.Sprintf(format, args...)}}
}

// WarningAt returns one warning.
func WarningAt(at fleet.Position, format string, args ...any) fleet.Problems {
	return fleet.Problems{{Position: at, Message: fmt.Sprintf(format, args...), Warning: true}}
}
