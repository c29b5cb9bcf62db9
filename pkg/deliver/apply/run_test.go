package apply

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/object"
)

func TestHowADeletedJobEnded(t *testing.T) {
	for _, test := range []struct {
		reasons   []string
		job, hook object.AppliedHash
	}{
		{nil, object.RunSucceeded, object.RunAbandoned},
		{[]string{"SuccessfulCreate"}, object.RunSucceeded, object.RunAbandoned},
		{[]string{"SuccessfulCreate", "Completed"}, object.RunSucceeded, object.RunSucceeded},
		{[]string{"SuccessfulCreate", "BackoffLimitExceeded"}, object.RunFailed, object.RunFailed},
	} {
		var events []corev1.Event
		for _, reason := range test.reasons {
			events = append(events, corev1.Event{Reason: reason})
		}
		if job, hook := outcomeIn(events, false), outcomeIn(events, true); job != test.job || hook != test.hook {
			t.Errorf("%v: got %v for a Job, and %v for a hook", test.reasons, job, hook)
		}
	}
}
