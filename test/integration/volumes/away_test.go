package volumes_test

import (
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// whileAway changes home while the agent is down. Only one of the changes is a deletion.
func (w *world) whileAway(t *testing.T) {
	names := []string{"deleted", "forgotten", "restored", "retained"}
	standIns, hosts := map[string]*corev1.PersistentVolume{}, map[string]*corev1.PersistentVolumeClaim{}
	for _, name := range names {
		Create(t, w.home, claim("apps", name, "")+pod("apps", name, ""))
	}
	for _, name := range names {
		Await(t, w.home, "apps", name, Ready)
		standIns[name] = Await(t, w.home, "", Await(t, w.home, "apps", name, boundWith("1Gi")).Spec.VolumeName, pinned)
		hosts[name] = Await(t, w.east, "apps", name, boundWith("1Gi"))
	}
	intact := func(name string) {
		t.Helper()
		if Await(t, w.east, "apps", name, boundWith("1Gi")).UID != hosts[name].UID {
			t.Fatalf("the host's claim %s was replaced", name)
		}
	}
	w.home.Delete(t, "apps", append([]string{"pod"}, names...)...)
	w.agent.Signal(syscall.SIGTERM)
	w.agent.Wait(t)

	w.home.Kubectl(t, "patch", "pv", standIns["retained"].Name, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`).OK(t)
	w.home.Delete(t, "apps", append([]string{"pvc"}, names...)...)
	// A replaced home has neither claim nor volume. One that is half restored has a copy of the volume.
	w.home.Delete(t, "", "pv", standIns["forgotten"].Name, standIns["restored"].Name)
	old := standIns["restored"]
	must.Succeed(t, w.home.Client.Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: old.Name, Labels: old.Labels, Annotations: old.Annotations}, Spec: old.Spec}))
	Await(t, w.home, "", old.Name, func(v *corev1.PersistentVolume) error {
		return Want(v.Status.Phase == corev1.VolumeReleased, "it is %s", v.Status.Phase)
	})

	w.start(t, "main")
	AwaitGone(t, w.east, &corev1.PersistentVolume{}, "", hosts["deleted"].Spec.VolumeName)
	AwaitGone(t, w.home, &corev1.PersistentVolume{}, "", standIns["deleted"].Name)

	// A refusal of a new claim also shows that the agent has looked at the old one's volume.
	AwaitSteering(t, w.home, "apps")
	for _, name := range names[1:] {
		Create(t, w.home, claim("apps", name, "")+pod("apps", name, ""))
	}
	for _, name := range names[1:] {
		adopt := "exclave.dev/adopt-volume: " + standIns[name].Spec.CSI.VolumeHandle
		if message := AwaitEvent(t, w.home, "apps", name, "NameTaken"); !strings.Contains(message, adopt) {
			t.Errorf("the event says %q, and not %q", message, adopt)
		}
		intact(name)
	}

	// The annotation gives the volume to the new claim, and with it the power to delete it.
	w.home.Delete(t, "apps", "pod", "forgotten")
	w.home.Kubectl(t, "-n", "apps", "annotate", "pvc", "forgotten", "exclave.dev/adopt-volume="+standIns["forgotten"].Spec.CSI.VolumeHandle).OK(t)
	Await(t, w.home, "", Await(t, w.home, "apps", "forgotten", boundWith("1Gi")).Spec.VolumeName, pinned)
	Create(t, w.home, pod("apps", "forgotten", ""))
	Await(t, w.home, "apps", "forgotten", Ready)
	intact("forgotten")
	w.home.Delete(t, "apps", "pod/forgotten", "pvc/forgotten")
	AwaitGone(t, w.east, &corev1.PersistentVolume{}, "", hosts["forgotten"].Spec.VolumeName)

	// A restore that goes on to the claim finds the volume again.
	w.home.Delete(t, "apps", "pod/restored", "pvc/restored")
	w.home.Kubectl(t, "patch", "pv", old.Name, "-p", `{"spec":{"claimRef":{"uid":null}}}`).OK(t)
	Create(t, w.home, claim("apps", "restored", "storageClassName: exclave, volumeName: "+old.Name)+pod("apps", "restored", ""))
	Await(t, w.home, "apps", "restored", Ready)
	intact("restored")
}
