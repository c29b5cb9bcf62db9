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
