package reconcile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const releases, helmsAtOnce = 200, 4

// smallChart looks up a password and draws one if there is none, so that Exclave renders each release for the live cluster too.
const smallChart = `{{- $found := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $found }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {greeting: {{ .Values.greeting }}}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec: {clusterIP: None, selector: {app: {{ .Release.Name }}}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: 0
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: web, image: web:1}]}
`

// BenchmarkReleases installs 200 releases of one small chart, each with its own values, in an empty cluster. Neither tool waits for health.
func BenchmarkReleases(b *testing.B) {
	w := workload{clusters: []string{"one"}}
	var fleet strings.Builder
	fleet.WriteString("{apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: bench}}\n---\n{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: one}}\n")
	for i := range releases {
		fmt.Fprintf(&fleet, "---\n{apiVersion: exclave.dev/v1alpha1, kind: App, metadata: {name: app-%d}, spec: {clusters: {}, path: chart, namespace: %s, values: {greeting: hello-%[1]d}, health: {wait: false}}}\n", i, namespace)
	}
	dir := writeFiles(b, gitserver.Files{
		"clusters/fleet.yaml": fleet.String(), "chart/Chart.yaml": "{apiVersion: v2, name: small, version: 1.0.0}\n", "chart/templates/all.yaml": smallChart,
	})
	report := func(b *testing.B, l *lab.Lab, took time.Duration) {
		deployments, err := l.Clusters[0].Clientset.AppsV1().Deployments(namespace).List(b.Context(), metav1.ListOptions{})
		if err != nil || len(deployments.Items) != releases {
			b.Fatal("not every release is there:", err)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took.Seconds(), "install-s")
		b.ReportMetric(float64(len(requests(b, l, time.Time{}))), "requests")
	}

	var peer time.Duration
	b.Run("helm", func(b *testing.B) {
		helm, home, l := lab.Tool(b, "helm"), b.TempDir(), w.start(b)
		var installing errgroup.Group
		installing.SetLimit(helmsAtOnce)
		peer = timed(func() {
			for i := range releases {
				cmd := l.Command(helm, "install", fmt.Sprint("app-", i), filepath.Join(dir, "chart"), "--kube-context=one", "--namespace", namespace, fmt.Sprint("--set=greeting=hello-", i))
				cmd.Env = append(cmd.Env, "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
				installing.Go(func() error {
					if output, err := cmd.CombinedOutput(); err != nil {
						return fmt.Errorf("%w: %s", err, output)
					}
					return nil
				})
			}
			must.Succeed(b, installing.Wait())
		})
		report(b, l, peer)
	})
	b.Run("exclave", func(b *testing.B) {
		l := w.start(b)
		var memory *peakMemory
		took := timed(func() {
			apply := l.StartExclave(b, "apply", dir)
			memory = samplePeak(b, apply.PID(), often)
			if apply.Wait(b) != 0 {
				b.Fatal(apply.Log())
			}
		})
		proportional, _ := memory.stop()
		report(b, l, took)
		b.ReportMetric(proportional, "peak-MiB")
		if peer > 0 {
			b.ReportMetric(peer.Seconds()/took.Seconds(), "x-faster")
		}
	})
}
