package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

// TestReconcilersShare starts a second reconciler when the first holds every Lease.
func TestReconcilersShare(t *testing.T) {
	f := startFleet(t, 30, 1)
	commit := f.git.Commit(t, f.files())
	first := f.reconcile("--lease-duration=5s")
	f.awaitWritten(commit, len(f.clusters))
	began := time.Now()
	second := f.reconcile("--lease-duration=5s")
	lab.Eventually(t, "each to hold a share, and none to move", func() error {
		leases, err := f.lab.Clusters[0].Clientset.CoordinationV1().Leases("").List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=exclave-reconciler"})
		must(t, err)
		held := map[*lab.Process]int{}
		for _, lease := range leases.Items {
			for _, p := range []*lab.Process{first, second} {
				if strings.Contains(*lease.Spec.HolderIdentity, fmt.Sprintf("_%d_", p.PID())) && time.Since(lease.Spec.AcquireTime.Time) > 6*time.Second {
					held[p]++
				}
			}
		}
		// By chance, one has fewer than three about once in a million runs.
		if held[first]+held[second] < len(f.clusters) || min(held[first], held[second]) < 3 {
			return fmt.Errorf("the first has kept %d for a while, and the second %d", held[first], held[second])
		}
		return nil
	})
	if writes := requests(t, f.lab, began).Writes().Where(func(q lab.Request) bool { return strings.HasPrefix(q.Namespace, "apps-") }); len(writes) > 0 {
		t.Errorf("handing clusters over wrote to their objects: %s", writes)
	}
}

// fleet is many stand-in clusters before one API server.
type fleet struct {
	testing.TB
	workload
	lab        *lab.Lab
	git        *gitserver.Server
	kubeconfig string
}

func startFleet(t testing.TB, clusters, apps int) *fleet {
	f := &fleet{TB: t, workload: workload{apps: apps}, git: gitserver.Start(t, gitserver.Options{})}
	for i := range clusters {
		f.clusters = append(f.clusters, fmt.Sprint("site-", i))
	}
	f.lab = lab.Start(t, lab.Options{Clusters: lab.Named("all")})
	f.kubeconfig = startStandIns(t, f.lab.Clusters[0], f.clusters)
	return f
}

func (f *fleet) reconcile(flags ...string) *lab.Process {
	process, _ := startReconcile(f, f.lab, f.git, append(flags, "--kubeconfig", f.kubeconfig)...)
	return process
}

func (f *fleet) awaitWritten(commit string, clusters int) {
	lab.Eventually(f, "the clusters to hold "+commit, func() error {
		heads, err := f.lab.Clusters[0].Clientset.CoreV1().ConfigMaps("").List(f.Context(), metav1.ListOptions{FieldSelector: "metadata.name=exclave-state"})
		must(f, err)
		done := 0
		for _, head := range heads.Items {
			if written(&head, commit) {
				done++
			}
		}
		if done < clusters {
			return fmt.Errorf("%d of %d do", done, clusters)
		}
		return nil
	})
}
