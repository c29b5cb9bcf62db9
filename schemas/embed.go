// Package schemas is the CUE module that states the shape and the defaults of a
// fleet. The files that stock cue reads are the files that the binary embeds.
package schemas

import "embed"

// FS holds the module's CUE files.
//
//go:embed *.cue
var FS embed.FS
