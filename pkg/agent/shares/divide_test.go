package shares

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

func quota(t *testing.T, namespace, hard, used string) corev1.ResourceQuota {
	return *must.Parse[corev1.ResourceQuota](t, fmt.Sprintf("{metadata: {namespace: %s}, spec: {hard: {%s}}, status: {used: {%s}}}", namespace, hard, used))
}

func TestDivide(t *testing.T) {
	const hard = "requests.cpu: 10, requests.nvidia.com/gpu: 3"
	quotas := []corev1.ResourceQuota{quota(t, "a", hard, ""), quota(t, "b", hard, "requests.cpu: 2, requests.nvidia.com/gpu: 1")}
	for how, want := range map[favour]string{
		evenly: " a:requests.cpu=4000 a:requests.nvidia.com/gpu=1 b:requests.cpu=6000 b:requests.nvidia.com/gpu=2",
		mostly: " a:requests.cpu=6000 a:requests.nvidia.com/gpu=2 b:requests.cpu=4000 b:requests.nvidia.com/gpu=1",
		wholly: " a:requests.cpu=8000 a:requests.nvidia.com/gpu=2 b:requests.cpu=2000 b:requests.nvidia.com/gpu=1",
	} {
		got := divide(quotas, &quotas[0], how)
		if got.String() != want || got.gains(parse(want), &quotas[0]) {
			t.Errorf("%d gives %q, want %q", how, got, want)
		}
	}
}

// These are the two things that the host checks.
func TestSharesCoverUseAndFitTheQuota(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		hard := random.Int64N(100)
		left, used := hard, map[string]int64{}
		var quotas []corev1.ResourceQuota
		for i := range 1 + random.IntN(5) {
			name := fmt.Sprint("n", i)
			used[name] = random.Int64N(left + 1)
			left -= used[name]
			quotas = append(quotas, quota(t, name, fmt.Sprint("pods: ", hard), fmt.Sprint("pods: ", used[name])))
		}
		shares := parse(divide(quotas, &quotas[random.IntN(len(quotas))], []favour{evenly, mostly, wholly}[random.IntN(3)]).String())
		for name, amount := range used {
			if shares[key{name, "pods"}] < amount || shares.total("pods") != hard {
				t.Fatalf("%d pods, used as %v, are divided as%s", hard, used, shares)
			}
		}
	}
}
