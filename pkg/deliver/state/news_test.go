package state

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/test/must"
)

func TestOnlyALossSinceTheLastWriteIsDamage(t *testing.T) {
	for name, test := range map[string]struct {
		chunk, deletedAt string
		want             bool
	}{
		"a chunk that the head names":                   {"named", "101", true},
		"one that a failed save would have had it name": {"pending", "101", true},
		"one whose version cannot be compared":          {"named", "", true},
		"one that was swept, and has been made again":   {"named", "99", false},
		"one that was swept, and is yet to be made":     {"swept", "99", false},
		"one that is yet to be swept":                   {"stale", "101", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Store{
				current: []string{"named"}, pending: []string{"pending", "swept"},
				present: map[string]string{"named": "100", "pending": "100", "stale": "100"},
			}
			secret, losses := &unstructured.Unstructured{}, NewLosses(func() {})
			secret.SetLabels(map[string]string{chunkLabel: test.chunk})
			secret.SetResourceVersion(test.deletedAt)
			must.Succeed(t, losses.Delete(secret))
			got := s.Distrust(losses.Take())
			if writesAgain := len(s.present) < 3; got != test.want || writesAgain != test.want {
				t.Errorf("it is damage: %t, and is written again: %t; want %t", got, writesAgain, test.want)
			}
		})
	}
}
