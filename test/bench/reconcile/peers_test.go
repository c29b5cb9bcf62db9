package reconcile_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// floorConcurrency is past the point where more requests at once go any faster.
const floorConcurrency = 16

func timed(run func()) time.Duration {
	began := time.Now()
	run()
	return time.Since(began)
}

// kubectl applies some clusters' folders, all at once.
func (w workload) kubectl(b *testing.B, l *lab.Lab, dir string, clusters ...string) {
	form := "--filename"
	if w.kustomize {
		form = "--kustomize"
	}
	var applying errgroup.Group
	for _, cluster := range clusters {
		cmd := l.Command(lab.Tool(b, "kubectl"), "--kubeconfig", l.Kubeconfig, "--context", cluster, "apply", "--server-side", form, filepath.Join(dir, cluster))
		applying.Go(func() error {
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	must.Succeed(b, applying.Wait())
}

// floor returns a run of a bare client, which has the objects encoded already and reads no answer.
func (w workload) floor(b *testing.B, l *lab.Lab) func() {
	var clusters errgroup.Group
	start := make(chan struct{})
	for _, c := range l.Clusters {
		config := rest.CopyConfig(c.ExclaveConfig)
		config.QPS = -1
		client := kubernetes.NewForConfigOrDie(config).RESTClient()
		var objects []object
		for i := range w.apps {
			objects = append(objects, w.app(c.Name, i, "first")...)
		}
		clusters.Go(func() error {
			<-start
			var senders errgroup.Group
			senders.SetLimit(floorConcurrency)
			for _, o := range objects {
				senders.Go(func() error {
					return client.Patch(types.ApplyPatchType).AbsPath(o.path).Param("fieldManager", "floor").Param("fieldValidation", "Ignore").
						Body([]byte(o.json)).Do(b.Context()).Error()
				})
			}
			return senders.Wait()
		})
	}
	return func() {
		close(start)
		must.Succeed(b, clusters.Wait())
	}
}

func requests(t testing.TB, l *lab.Lab, since time.Time) (all lab.Requests) {
	for _, c := range l.Clusters {
		all = append(all, c.Audit(t, since).By(lab.ExclaveUser)...)
	}
	return all
}
