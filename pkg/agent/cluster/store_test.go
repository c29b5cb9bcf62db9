package cluster

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAListenerHearsOfEachChangeOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := func(name, version string) *corev1.ConfigMap {
			return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
		}
		s := newStore(ConfigMap("", ""), &sync.WaitGroup{})
		configMaps := &Cache[corev1.ConfigMap]{&entry{store: s}}
		listen := func(ctx context.Context, heard *[]string) <-chan struct{} {
			text := func(object *corev1.ConfigMap) string {
				if object == nil {
					return ""
				}
				return object.Name + object.ResourceVersion
			}
			return configMaps.OnChange(ctx, func(old, now *corev1.ConfigMap) { *heard = append(*heard, text(old)+">"+text(now)) })
		}
		var early, late, brief []string
		briefly, leave := context.WithCancel(t.Context())
		earlyDone := listen(t.Context(), &early)
		listen(briefly, &brief)
		stuck := configMaps.OnChange(t.Context(), func(_, _ *corev1.ConfigMap) { <-t.Context().Done() })
		if synctest.Wait(); closed(earlyDone) || configMaps.Synced() {
			t.Error("it is filled before the first list")
		}

		must.Succeed(t, s.replace([]runtime.Object{at("a", "1")}))
		synctest.Wait()
		leave()
		must.Succeed(t, s.update(at("a", "2")))
		lateDone := listen(t.Context(), &late)
		must.Succeed(t, s.update(at("b", "3")))
		must.Succeed(t, s.replace([]runtime.Object{at("b", "4"), at("c", "5")}))
		must.Succeed(t, s.remove(at("c", "7")))
		synctest.Wait()

		rest := []string{">b3", "a2>", "b3>b4", ">c5", "c7>"}
		for _, c := range [][2][]string{{early, slices.Concat([]string{">a1", "a1>a2"}, rest)}, {late, slices.Concat([]string{">a2"}, rest)}, {brief, {">a1"}}} {
			if !slices.Equal(c[0], c[1]) {
				t.Errorf("heard %q, and not %q", c[0], c[1])
			}
		}
		if !closed(earlyDone) || !closed(lateDone) || closed(stuck) || len(configMaps.List()) != 1 {
			t.Errorf("caught up: early %t, late %t, stuck %t; it holds %v", closed(earlyDone), closed(lateDone), closed(stuck), configMaps.List())
		}
	})
}

func TestASecondListKeepsTheObjectsThatHaveNotChanged(t *testing.T) {
	report := func(version string, heartbeat int64, ready corev1.ConditionStatus) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version, Labels: map[string]string{"pool": "gpu"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Unix(heartbeat, 0)}}},
		}
	}
	s := newStore(HostNodes(), &sync.WaitGroup{})
	must.Succeed(t, s.update(report("1", 100, corev1.ConditionTrue)))
	stored := s.objects.List()[0]
	for name, c := range map[string]struct {
		listed *corev1.Node
		kept   bool
	}{
		"the same":                     {report("1", 100, corev1.ConditionTrue), true},
		"a later heartbeat":            {report("2", 400, corev1.ConditionTrue), true},
		"a change":                     {report("2", 400, corev1.ConditionFalse), false},
		"a change at the same version": {report("1", 100, corev1.ConditionFalse), false},
	} {
		got, err := s.slimListed(c.listed)
		must.Succeed(t, err)
		if (got == stored) != c.kept || got.(*corev1.Node).Labels["pool"] != "gpu" {
			t.Errorf("%s: got %v; the stored node should be kept: %t", name, got, c.kept)
		}
	}
}
