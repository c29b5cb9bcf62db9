package schemas_test

import (
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
)

// The cue on PATH may be older than the one that Exclave is built with.
func TestModuleLoadsInTheBuiltInCUE(t *testing.T) {
	context := cuecontext.New()
	root := context.BuildInstance(load.Instances([]string{"."}, nil)[0])
	for text, valid := range map[string]bool{
		`clusters: a: spec: wave: 1`:                          true,
		`clusters: a: spec: wvae: 1`:                          false,
		`cluster: a: {}`:                                      false,
		`kind: "Cluster", metadata: name: "a", spec: wave: 1`: true,
		`kind: "Cluster", metadata: name: "a", spec: wvae: 1`: false,
		`kind: "Cluster", metadata: name: "a", spce: {}`:      false,
	} {
		if err := root.Unify(context.CompileString(text)).Validate(cue.Concrete(true)); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}
