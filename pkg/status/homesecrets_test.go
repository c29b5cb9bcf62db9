package status

import (
	"crypto/sha256"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/object"
)

func refusedPod(message string) Pod {
	return PodOf(&corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
		{Type: contract.Offloaded, Status: corev1.ConditionFalse, Reason: "RefusedByHost", Message: message},
	}}})
}

func TestAHostsWordsAreShownOnlyWhenEverySecretIsKnown(t *testing.T) {
	for name, test := range map[string]struct {
		record state.Record
		shown  bool
	}{
		"a whole state":       {state.Record{Exists: true}, true},
		"no state":            {state.Record{}, true},
		"a damaged state":     {state.Record{Exists: true, Err: state.ErrDamaged}, false},
		"the fallback record": {state.Record{Exists: true, Refusal: "a webhook refuses it"}, false},
	} {
		var secrets homeSecrets
		secrets.learn(test.record, object.Inventory{}, [sha256.Size]byte{})
		if got := secrets.conceal(refusedPod("no hunter2")).Message; strings.Contains(got, "hunter2") != test.shown {
			t.Errorf("%s: the pod says %q", name, got)
		}
	}
}

func TestASecretWithASemicolonIsConcealed(t *testing.T) {
	secrets := homeSecrets{known: true, texts: object.Secrets{"User=hunter; Password=hunter2"}}
	for _, message := range []string{"User=hunter; Password=hunter2 is refused", "no; User=hunter; Password=hunter2 is refused"} {
		if pod := secrets.conceal(refusedPod(message)); strings.Contains(pod.Message+pod.Advice, "hunter") {
			t.Errorf("the pod says %q and %q", pod.Message, pod.Advice)
		}
	}
}
