// Package child is the process in which a build reads what is untrusted: CUE,
// YAML, kustomizations and patches. It answers one request at a time.
//
// Parent and child are one binary, so what they exchange, in gob, needs no version.
package child

import (
	"path"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/exclave-dev/exclave/pkg/build/chart"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// ExitMemory is the status of a child that went past its limit.
	ExitMemory = 86
	// MaxObjects is the most that a cluster may have.
	MaxObjects     = 100_000
	refusalObjects = "holds more than the limit of 100,000 objects a cluster; move some to another cluster"
)

// Request is one step: a fleet's folder, some units or an App of the checkout at Dir; or some patches; or a substitution.
type Request struct {
	// Memory is the child's limit in bytes. The first request sets it.
	Memory int64
	// Eager lets the child get kustomize ready while it loads a fleet.
	Eager bool
	// Lean has it give up some speed to stay small.
	Lean bool

	Dir string
	// Checkout differs whenever the files at Dir may.
	Checkout int64
	Fleet    string
	Units    []Unit
	// Capabilities are for the charts in Units.
	Capabilities chart.Capabilities
	App          *AppInput
	// Memo is from an earlier build of App, or of the kustomization in Units. It saves time, and changes no result.
	Memo []byte
	// Time is how long App may take.
	Time time.Duration
	// Given answers what the step has wanted so far.
	Given files.Given

	// Decryption is for Units, or for the PatchFile of a Cluster. An App has its own.
	Decryption files.Decryption
	PatchFile  string

	Substitution *Substitution

	// Survey and GoTemplates are the steps of an import.
	Survey      *Survey
	GoTemplates *GoTemplates

	Patches []fleet.Patch
	Objects []object.Object
}

// Response answers a Request.
type Response struct {
	// Refusal says which limit ended the step, as the rest of a sentence.
	Refusal string
	// Error is a failure that the repository did not cause.
	Error string
	// OutOfTime says that the App is still being built, so the child is of no further use. Reads is what it has read so far.
	OutOfTime bool
	// Wants, if it has any, stands in place of the result. The parent asks again with the answers.
	Wants files.Wants
	// Given is set by the parent, to what the result was built with.
	Given files.Given

	// Fleet is JSON, which keeps what gob would lose, such as a pointer to a zero value.
	Fleet    []byte
	Reads    files.Reads
	Problems fleet.Problems
	Parts    []*Part
	Patched  []Patched
	Template *Template
	// Memo is for the App's next build. It holds no decrypted value, and nothing from a live cluster.
	Memo []byte
	// Encrypted is what an App, or a PatchFile, has met. PatchText is that file's.
	Encrypted files.Encrypted
	PatchText string
	// Filled has an entry for each object of a Substitution, with no JSON for one that is not to be applied.
	Filled []object.Object

	Surveyed    *Surveyed
	FilledTexts *FilledTexts
}

// Unit is the least that is built at a time: one plain file, or one kustomization.
type Unit struct {
	// Path is the file; for a kustomization, its kustomization.yaml.
	Path      string
	Kustomize bool
}

// Part is a built Unit.
type Part struct {
	Unit     Unit
	Objects  []object.Object
	Problems fleet.Problems
	Reads    files.Reads
	// Given is set by the parent.
	Given files.Given
	// Capabilities is nil unless it has a chart.
	Capabilities *chart.Capabilities
	Encrypted    files.Encrypted
	// Memo is for the kustomization's next build. It holds no decrypted value.
	Memo []byte
	// LeftOut counts the objects that are marked as never to be applied.
	LeftOut int
	// Flaws holds the problems of single objects, which a Cluster's patches may yet mend.
	Flaws map[object.Identity]fleet.Problems
}

// Serves reports whether the part is what a cluster with some capabilities would get.
func (p *Part) Serves(capabilities chart.Capabilities) bool {
	return p.Capabilities == nil || reflect.DeepEqual(*p.Capabilities, capabilities)
}

// Patched is what patches made of an object.
type Patched struct {
	// Object has no JSON when a patch deleted it, or marked it as one that is never applied.
	Object object.Object
	// Matched holds the indexes of the patches that applied.
	Matched []int
	// Flaws are those of the patched object. They have no positions.
	Flaws fleet.Problems
}

// IsKustomization reports whether kustomize takes a file of this name for one.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}
