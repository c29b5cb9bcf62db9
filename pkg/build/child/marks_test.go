package child

import (
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object/marks"
)

func TestAcceptedMarksAreActedOn(t *testing.T) {
	for name, values := range markValues {
		if marks.Read(contract.KeyPrefix+name, values[0]) == (marks.Set{}) {
			t.Errorf("%s: %s asks for nothing", name, values[0])
		}
	}
}

func TestMisspeltMarkInALabel(t *testing.T) {
	part := parseManifests("a.yaml", []byte("apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n  labels:\n    exclave.dev/prune: false\n"))
	flaws := part.Flaws[part.Objects[0].Identity()]
	if len(flaws) != 1 || flaws[0].Line != 6 || !strings.Contains(flaws[0].Message, `is "false", and must be disabled`) {
		t.Errorf("got %v", flaws)
	}
}

func TestMisspeltOrder(t *testing.T) {
	for annotation, want := range map[string]string{
		`sync-wave: "-1"`: "",
		`sync-wave: "l"`:  "is no whole number",
		`hook-delete-policy: HookSucceeded, HookFailed`: "",
		`hook-delete-policy: HookSuceeded`:              `did you mean "HookSucceeded"`,
	} {
		part := parseManifests("a.yaml", []byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    argocd.argoproj.io/"+annotation+"\n"))
		flaws := part.Flaws[part.Objects[0].Identity()]
		if (len(flaws) > 0) != (want != "") || len(flaws) > 0 && (!flaws[0].Warning || !strings.Contains(flaws[0].Message, want)) {
			t.Errorf("%s: got %v", annotation, flaws)
		}
	}
}
