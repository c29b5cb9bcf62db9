package apps_test

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
	"github.com/exclave-dev/exclave/test/registry"
)

// registryDown starts a reconciler that has fetched nothing while an App's registry is down.
func (w *world) registryDown(t *testing.T) {
	server := registry.Start(t, registry.Options{})
	publish := func(text string) string {
		url, _ := server.PushArtifact(t, "banner", "latest", registry.Files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: " + text + "}}"})
		return url
	}
	awaitText := func(text string) {
		Await(t, w.staging, "default", "banner", func(c *corev1.ConfigMap) error { return Want(c.Data["text"] == text, "it has %v", c.Data) })
	}
	var others []string
	Await(t, w.staging, contract.Namespace, contract.StateName, func(stored *corev1.ConfigMap) error {
		for _, app := range state.RecordOf(stored).Apps {
			others = append(others, app.Name)
		}
		return nil
	})
	w.edit(t, "clusters/banner.yaml", "", "{apiVersion: exclave.dev/v1alpha1, kind: App, metadata: {name: banner, labels: {owner: platform}}, spec: {clusters: {names: [staging]}, namespace: default, from: {oci: '"+publish("first")+"'}}}")
	w.shell(t, "exclave lock").OK(t)
	w.push(t)
	w.await(t, w.staging, append(others, "banner")...)

	w.stopReconciler(t)
	publish("second")
	w.shell(t, "exclave lock --update banner").OK(t)
	w.push(t)
	server.Stop()
	must.Succeed(t, os.RemoveAll(filepath.Join(w.cache, "exclave", "sources")))
	w.startReconciler()
	w.await(t, w.staging, append(others, "banner: BuildFailed: could not be read this time")...)
	w.expectWritten(t, w.staging)
	w.staging.Delete(t, "default", "configmap", "banner")
	awaitText("first")

	server.Restart(t)
	w.await(t, w.staging, append(others, "banner")...)
	awaitText("second")
}
