package cluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestSourcesThatDifferShareNoInformer(t *testing.T) {
	configMaps := corev1.SchemeGroupVersion.WithResource("configmaps")
	seen := map[string]bool{}
	for _, source := range []Source{
		HomePods("a"), HomePods("b"), HostPods("a"), SecretNames("a"), SecretNames("b"), Nodes(""), HostNodes(), Nodes("a"),
		Services("a", ""), Services("b", ""), Services("a", "b"), Slices("a", ""), Slices("a", "b"),
		ConfigMap("a", "b"), Names(configMaps, "a", ""), Names(configMaps, "a", "b"), Names(configMaps, "b", ""),
	} {
		if seen[source.Name] {
			t.Errorf("two are named %q", source.Name)
		}
		seen[source.Name] = true
	}
}
