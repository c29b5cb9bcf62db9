package install

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestRequestsGrowWithTheFleet(t *testing.T) {
	for clusters, want := range map[int]struct{ cpu, memory string }{
		1: {"50m", "128Mi"}, 99: {"50m", "128Mi"}, 100: {"70m", "192Mi"}, 2000: {"450m", "1408Mi"},
	} {
		got := requestsFor(clusters)
		if !got.Cpu().Equal(resource.MustParse(want.cpu)) || !got.Memory().Equal(resource.MustParse(want.memory)) {
			t.Errorf("%d clusters: got %s and %s, want %v", clusters, got.Cpu(), got.Memory(), want)
		}
	}
}
