// Package text says where something is written. The packages beneath it match, spell and word text.
package text

import "fmt"

// Position is a place in a file of the repository. Lines and columns count from 1.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	return fmt.Sprintf("%s:%d:%d", p.File, max(p.Line, 1), max(p.Column, 1))
}
