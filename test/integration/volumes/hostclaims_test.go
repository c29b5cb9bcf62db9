package volumes_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/exclave-dev/exclave/test/podtest"
)

// lend gives east a claim of its own, on a volume that only its node b reaches.
func (w *world) lend(t *testing.T, namespace, name string) *corev1.PersistentVolumeClaim {
	t.Helper()
	volume := namespace + "-" + name
	Create(t, w.east, "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: "+volume+"}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /data},"+
		" nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b]}]}]}}}}\n"+
		claim(namespace, name, "storageClassName: '', volumeName: "+volume))
	return Await(t, w.east, namespace, name, boundWith("1Gi"))
}

func (w *world) untouched(t *testing.T, lent *corev1.PersistentVolumeClaim) {
	t.Helper()
	if now := Await(t, w.east, lent.Namespace, lent.Name, Exists[corev1.PersistentVolumeClaim]); now.ResourceVersion != lent.ResourceVersion {
		t.Errorf("the host's claim was changed, and is now %+v", now)
	}
}

// hostClaim has nothing at home but the pod, which comes before the host's claim does.
func (w *world) hostClaim(t *testing.T) {
	Create(t, w.home, pod("apps", "images", ""))
	if message := AwaitEvent(t, w.home, "apps", "images", "HostClaimMissing"); !strings.Contains(message, "east has no claim apps/images") {
		t.Errorf("the event says %q", message)
	}
	lent := w.lend(t, "apps", "images")
	if node := Await(t, w.home, "apps", "images", Ready).Spec.NodeName; node != "b.east" {
		t.Errorf("the pod is on %s, away from the volume", node)
	}
	Await(t, w.home, "", "a.east", func(node *corev1.Node) error {
		return Want(node.Labels["claims.exclave.dev/apps.images"] == "", "it claims to reach the volume")
	})

	placeholder := Await(t, w.home, "apps", "images", boundWith("1")).Spec.VolumeName
	w.home.Delete(t, "apps", "pod/images", "pvc/images")
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", placeholder)
	w.untouched(t, lent)

	w.east.Delete(t, "apps", "pvc", "images")
	Await(t, w.home, "", "b.east", func(node *corev1.Node) error {
		return Want(node.Labels["claims.exclave.dev/apps.images"] == "", "it still claims to reach the volume")
	})
}

// hostClaimOfAChart has a claim at home too, as a chart would bring.
func (w *world) hostClaimOfAChart(t *testing.T) {
	lent := w.lend(t, "apps", "texts")
	Create(t, w.home, claim("apps", "texts", "")+pod("apps", "texts", ""))
	Await(t, w.home, "apps", "texts", Ready)
	placeholder := Await(t, w.home, "apps", "texts", boundWith("1Gi")).Spec.VolumeName
	w.home.Delete(t, "apps", "pod/texts", "pvc/texts")
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", placeholder)
	w.untouched(t, lent)
}

// hostClaimWithoutScheduler is in a home whose pods the host schedules.
func (w *world) hostClaimWithoutScheduler(t *testing.T) {
	Create(t, w.tenant, pod("web", "assets", ""))
	Await(t, w.tenant, "web", "assets", refused("HostClaimMissing"))
	lent := w.lend(t, "tenant-web", "assets")
	Await(t, w.tenant, "web", "assets", Ready)
	w.untouched(t, lent)
	// The namespace's ResourceQuota counts the host's claim too.
	w.tenant.Delete(t, "web", "pod", "assets")
	w.east.Delete(t, "tenant-web", "pvc", "assets")
}
