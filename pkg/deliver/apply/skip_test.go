package apply

import (
	"testing"

	"github.com/exclave-dev/exclave/pkg/object"
)

func TestALostTextIsNeverWritten(t *testing.T) {
	for _, live := range []*liveObject{nil, {}} {
		if skip := skipReasonFor(object.Object{Lost: true, JSON: []byte(`{}`)}, live); skip == notSkipped || skip.describe() == "" {
			t.Errorf("with the live object %v, it is skipped as %d: %q", live, skip, skip.describe())
		}
	}
}
