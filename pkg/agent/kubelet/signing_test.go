package kubelet

import "testing"

func TestEKSHasASignerOfItsOwn(t *testing.T) {
	for version, want := range map[string]string{
		"v1.33.5-eks-113cf36": "beta.eks.amazonaws.com/app-serving",
		"v1.33.5-gke.1080000": "kubernetes.io/kubelet-serving",
		"v1.34.1+k3s1":        "kubernetes.io/kubelet-serving",
	} {
		if got := usualSigner(`{"gitVersion": "` + version + `"}`); got != want {
			t.Errorf("%s: got %s", version, got)
		}
	}
}
