package volumes_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/exclave-dev/exclave/test/podtest"
)

func pinned(volume *corev1.PersistentVolume) error {
	return Want(volume.Spec.NodeAffinity != nil, "it has no node affinity")
}

func (w *world) life(t *testing.T) {
	Create(t, w.home, claim("apps", "life", "")+pod("apps", "life", on("b.east")))
	Await(t, w.home, "apps", "life", Ready)
	home, host := Await(t, w.home, "apps", "life", boundWith("1Gi")), Await(t, w.east, "apps", "life", boundWith("1Gi"))
	if *home.Spec.StorageClassName != "exclave" || *host.Spec.StorageClassName != "disks" {
		t.Errorf("the classes are %s at home and %s in the host", *home.Spec.StorageClassName, *host.Spec.StorageClassName)
	}
	Await(t, w.home, "", home.Spec.VolumeName, pinned)

	w.home.Delete(t, "apps", "pod", "life")
	Create(t, w.home, pod("apps", "life", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution:"+
		" [{weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a.east]}]}}]}}"))
	if node := Await(t, w.home, "apps", "life", Ready).Spec.NodeName; node != "b.east" {
		t.Errorf("the second pod is on %s, away from its volume", node)
	}

	resize(t, w.home, "apps", "life", "2Gi")
	Await(t, w.home, "apps", "life", boundWith("2Gi"))
	if grown := Await(t, w.east, "apps", "life", boundWith("2Gi")); grown.UID != host.UID {
		t.Error("the host's claim was replaced")
	}

	w.home.Delete(t, "apps", "pod/life", "pvc/life")
	Create(t, w.home, claim("apps", "life", "storageClassName: exclave")+pod("apps", "life", ""))
	Await(t, w.home, "apps", "life", Ready)
	if next := Await(t, w.east, "apps", "life", boundWith("1Gi")); next.Spec.VolumeName == host.Spec.VolumeName {
		t.Error("a new claim got the old one's volume")
	}
	AwaitGone(t, w.east, &corev1.PersistentVolume{}, "", host.Spec.VolumeName)
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", home.Spec.VolumeName)
}

// freed stands in for Argo Workflows, which deletes a claim and removes its finalizer, and keeps its pods.
func (w *world) freed(t *testing.T) {
	Create(t, w.home, claim("apps", "work", "")+pod("apps", "work", "restartPolicy: Never"))
	Await(t, w.home, "apps", "work", Ready)
	home, host := Await(t, w.home, "apps", "work", boundWith("1Gi")), Await(t, w.east, "apps", "work", boundWith("1Gi"))
	w.home.Kubectl(t, "-n", "apps", "delete", "pvc", "work", "--wait=false").OK(t)
	w.home.Kubectl(t, "-n", "apps", "patch", "pvc", "work", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).OK(t)
	Await(t, w.east, "apps", "work", func(c *corev1.PersistentVolumeClaim) error {
		return Want(c.DeletionTimestamp != nil, "it is not being deleted")
	})
	// A pod that starts after this shows that the agent has had the time to go too far.
	Create(t, w.home, claim("apps", "work-later", "")+pod("apps", "work-later", ""))
	Await(t, w.home, "apps", "work-later", Ready)
	Await(t, w.east, "apps", "work", Exists[corev1.PersistentVolumeClaim])

	w.east.Kubectl(t, "-n", "apps", "patch", "pod", "work", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`).OK(t)
	AwaitGone(t, w.east, &corev1.PersistentVolume{}, "", host.Spec.VolumeName)
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", home.Spec.VolumeName)
	Await(t, w.east, "apps", "work", Phase(corev1.PodSucceeded))
}

func (w *world) templates(t *testing.T) {
	Create(t, w.home, `---
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: apps, name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {`+oneGiB+`}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: 'app:1'}]
      volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {`+oneGiB+`}}}}]
`)
	Await(t, w.home, "apps", "db-1", Ready)
	data, scratch := Await(t, w.east, "apps", "data-db-1", boundWith("1Gi")), Await(t, w.east, "apps", "db-1-scratch", boundWith("1Gi"))
	Await(t, w.home, "", Await(t, w.home, "apps", "data-db-1", boundWith("1Gi")).Spec.VolumeName, pinned)

	w.home.Delete(t, "apps", "pod", "db-1")
	AwaitGone(t, w.east, &corev1.PersistentVolume{}, "", scratch.Spec.VolumeName)
	Await(t, w.home, "apps", "db-1", Ready)
	if Await(t, w.east, "apps", "data-db-1", boundWith("1Gi")).UID != data.UID {
		t.Error("the StatefulSet's claim was replaced with its pod")
	}
	Await(t, w.east, "apps", "db-1-scratch", boundWith("1Gi"))
}

// homeClasses uses a class that waits for a pod, and whose own driver makes no volume for a virtual node.
func (w *world) homeClasses(t *testing.T) {
	Create(t, w.home, "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: cloud}, provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer}\n"+
		claim("either", "away", "storageClassName: cloud")+pod("either", "away", on("a.east"))+
		claim("either", "here", "storageClassName: homes")+pod("either", "here", on("real")))
	Await(t, w.home, "either", "away", Ready)
	if class := *Await(t, w.east, "either", "away", boundWith("1Gi")).Spec.StorageClassName; class != "disks" {
		t.Errorf("the host's claim has the class %s", class)
	}
	Await(t, w.home, "either", "here", Ready)
	w.home.Delete(t, "either", "pod", "here")
	Create(t, w.home, pod("either", "here", "nodeName: a.east"))
	Await(t, w.home, "either", "here", refused("VolumeElsewhere"))
	Await(t, w.home, "either", "here", Phase(corev1.PodFailed))
	AwaitGone(t, w.east, &corev1.PersistentVolumeClaim{}, "either", "here")
}

func (w *world) listedClass(t *testing.T) {
	Create(t, w.home, "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: volumes.exclave.dev, volumeBindingMode: WaitForFirstConsumer}\n"+
		claim("apps", "quick", "storageClassName: fast")+pod("apps", "quick", ""))
	Await(t, w.home, "apps", "quick", Ready)
	if class := *Await(t, w.east, "apps", "quick", boundWith("1Gi")).Spec.StorageClassName; class != "fast" {
		t.Errorf("the host's claim has the class %s", class)
	}
}

func (w *world) refusals(t *testing.T) {
	Create(t, w.east, claim("apps", "taken", ""))
	Create(t, w.home, "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: eager}, provisioner: disks.example.com}\n")
	for _, c := range []struct{ name, spec, reason, says string }{
		{"taken", "", "NameTaken", "this link did not make it"},
		{"unknown", "storageClassName: disks", "Unsupported", "is not a class at home"},
		{"eager", "storageClassName: eager", "Unsupported", "without waiting for a pod"},
		{"static", "storageClassName: ''", "Unsupported", "a volume that exists at home"},
		{"clone", "storageClassName: exclave, dataSource: {kind: PersistentVolumeClaim, name: life}", "Unsupported", "dataSource"},
	} {
		Create(t, w.home, claim("apps", c.name, c.spec)+pod("apps", c.name, ""))
		if message := AwaitEvent(t, w.home, "apps", c.name, c.reason); !strings.Contains(message, c.says) {
			t.Errorf("%s: the event says %q, and not %q", c.name, message, c.says)
		}
	}
	w.home.Delete(t, "apps", "pod/taken", "pvc/taken")
	if own := Await(t, w.east, "apps", "taken", Exists[corev1.PersistentVolumeClaim]); len(own.Labels) > 0 || own.DeletionTimestamp != nil {
		t.Errorf("the host's own claim was touched: %+v", own.ObjectMeta)
	}
}

func (w *world) hostScheduling(t *testing.T) {
	w.hostClaimWithoutScheduler(t)
	Create(t, w.tenant, claim("web", "site", "")+pod("web", "site", ""))
	Await(t, w.tenant, "web", "site", Ready)
	Await(t, w.tenant, "", Await(t, w.tenant, "web", "site", boundWith("1Gi")).Spec.VolumeName, pinned)
	resize(t, w.tenant, "web", "site", "3Gi")
	Await(t, w.tenant, "web", "site", boundWith("3Gi"))

	// The quota of 3 GiB holds over both namespaces.
	Create(t, w.tenant, claim("more", "late", "")+pod("more", "late", ""))
	Await(t, w.tenant, "more", "late", refused("OverStorageQuota"))
	resize(t, w.tenant, "web", "site", "4Gi")
	AwaitEvent(t, w.tenant, "web", "site", "VolumeResizeFailed")
	Await(t, w.east, "tenant-web", "site", boundWith("3Gi"))
	w.tenant.Delete(t, "web", "pod/site", "pvc/site")
	Await(t, w.tenant, "more", "late", Ready)
}

func (w *world) loss(t *testing.T) {
	Create(t, w.home, claim("apps", "lost", "")+pod("apps", "lost", ""))
	Await(t, w.home, "apps", "lost", Ready)
	w.home.Delete(t, "apps", "pod", "lost")
	w.east.Delete(t, "apps", "pvc", "lost")
	Create(t, w.home, pod("apps", "lost", ""))
	Await(t, w.home, "apps", "lost", refused("VolumeLost"))
	AwaitGone(t, w.east, &corev1.PersistentVolumeClaim{}, "apps", "lost")
}

func (w *world) abandonment(t *testing.T) {
	Create(t, w.home, claim("apps", "unused", "")+pod("apps", "unused", "hostPID: true, "+on("a.east")))
	Await(t, w.home, "apps", "unused", refused("PodSecurity"))
	w.home.Delete(t, "apps", "pod", "unused")
	volume := Await(t, w.home, "", Await(t, w.home, "apps", "unused", boundWith("1Gi")).Spec.VolumeName, pinned)
	if affinity := volume.Spec.NodeAffinity.String(); !strings.Contains(affinity, "a.east") {
		t.Errorf("it is pinned to %s", affinity)
	}
	w.home.Delete(t, "apps", "pvc", "unused")
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", volume.Name)
}

func (w *world) goneNode(t *testing.T) {
	Create(t, w.home, "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: apps, name: stranded, annotations: {volume.kubernetes.io/selected-node: gone.east}},"+
		" spec: {storageClassName: exclave, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"+pod("apps", "stranded", ""))
	Await(t, w.home, "apps", "stranded", Ready)
}
