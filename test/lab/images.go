package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

// LoadControlPlaneImages loads lab.local/etcd:1, lab.local/kube-apiserver:1, and the controller
// manager and the scheduler likewise, for a control plane that runs in pods. Each holds the lab's own program.
func (l *Lab) LoadControlPlaneImages(t testing.TB) {
	t.Helper()
	// conda-forge's programs use no library, but still ask for the loader.
	loaders, err := filepath.Glob("/lib*/ld-linux-*")
	must.Succeed(t, err)
	var loading sync.WaitGroup
	defer loading.Wait()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		root := filepath.Join(l.Dir, ".image-"+name)
		must.Succeed(t, os.MkdirAll(filepath.Join(root, "bin"), 0o755))
		Run(t, exec.Command("cp", filepath.Join(l.tools.Cache, "k8s", "bin", name), filepath.Join(root, "bin"))).OK(t)
		for _, loader := range loaders {
			Run(t, exec.Command("cp", "--parents", loader, root)).OK(t)
		}
		loading.Go(func() {
			defer os.RemoveAll(root)
			if err := Run(t, l.sh("image", "lab.local/"+name+":1", root)).Err(); err != nil {
				t.Error(err)
			}
		})
	}
}
