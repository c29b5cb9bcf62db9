package apply

import (
	"testing"

	"github.com/exclave-dev/exclave/pkg/object"
)

func TestAWaitThatDoesNotEndIsAFailure(t *testing.T) {
	var r retry
	for range mostWaits {
		var s Summary
		s.failed(object.Ref{}, r)
		if len(s.Failed) > 0 {
			t.Fatalf("it failed after %d tries", r.failures)
		}
		r.fail(waiting("a pod is still there"))
	}
	var s Summary
	s.failed(object.Ref{}, r)
	if len(s.Failed) != 1 || len(s.Waiting) != 0 {
		t.Errorf("got %+v", s)
	}
}
