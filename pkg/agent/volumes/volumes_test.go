package volumes

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func linkTo(t *testing.T, host, nodes string) *contract.Link {
	return must.Parse[contract.Link](t, `{id: hq-to-`+host+`, scheduling: Home, host: {name: `+host+`, labels: {region: north}}, nodes: `+nodes+`,
  offloads: [{namespace: shop, hostNamespace: hq-shop}]}`)
}

// trio is one volume in use.
type trio struct {
	config      *contract.Link
	claim, host *corev1.PersistentVolumeClaim
	volume      *corev1.PersistentVolume
}

func newTrio(t *testing.T) *trio {
	v := &trio{config: linkTo(t, "east", "{mode: Aggregate}"), claim: must.Parse[corev1.PersistentVolumeClaim](t, "{metadata: {namespace: shop, name: data, uid: claim-1}}")}
	v.volume = standIn(v.config, &v.config.Offloads[0], v.claim, &storagev1.StorageClass{})
	v.volume.UID = "volume-1"
	v.host = hostClaim(v.config, v.claim, v.volume)
	return v
}

func TestOnlyADeletedClaimDeletesData(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*trio)
		want   disposal
	}{
		{"the claim was deleted", func(*trio) {}, deleteBoth},
		{"it has been listed in hostClaims", func(v *trio) { v.config.Offloads[0].HostClaims = []string{"data"} }, deleteStandIn},
		{"it is a placeholder, and no longer listed", func(v *trio) {
			v.volume = placeholder(v.config, v.claim)
			v.volume.UID, v.volume.Status.Phase = "volume-1", corev1.VolumeReleased
		}, deleteStandIn},
		{"pods hold the host's", func(v *trio) {
			v.host.DeletionTimestamp, v.host.Finalizers = &metav1.Time{}, []string{protectionFinalizer}
		}, unprotect},
		{"the host deleted it, and the stand-in is from a backup", func(v *trio) {
			v.host.DeletionTimestamp, v.host.Finalizers, v.volume.UID = &metav1.Time{}, []string{protectionFinalizer}, "volume-2"
		}, deleteStandIn},
		{"it is bound", func(v *trio) { v.volume.Status.Phase = corev1.VolumeBound }, keep},
		{"home has not looked yet", func(v *trio) { v.volume.Status.Phase = corev1.VolumePending }, keep},
		{"it is to be retained", func(v *trio) { v.volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain }, keep},
		{"the stand-in is from a backup", func(v *trio) { v.volume.UID = "volume-2" }, keep},
		{"its claim was edited", func(v *trio) { v.volume.Spec.ClaimRef.UID = "claim-2" }, keep},
		{"neither names a binding", func(v *trio) { v.volume.Spec.ClaimRef = nil; delete(v.host.Annotations, bindingAnnotation) }, keep},
		{"another claim has adopted it", func(v *trio) { v.host.Annotations[bindingAnnotation] = "volume-2/claim-2" }, keep},
		{"the host has a later claim", func(v *trio) { v.host.Annotations[idAnnotation] = "claim-2" }, deleteStandIn},
		{"the host has another link's", func(v *trio) { v.host.Labels[contract.LinkLabel] = "rival-to-east" }, deleteStandIn},
		{"the host has none", func(v *trio) { v.host = nil }, deleteStandIn},
	} {
		v := newTrio(t)
		v.volume.Status.Phase = corev1.VolumeReleased
		c.change(v)
		if got := dispose(v.config, v.volume, v.host); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAPodGetsOnlyItsOwnVolume(t *testing.T) {
	made := func(v *trio) { v.volume.Annotations[madeAnnotation] = "true" }
	for _, c := range []struct {
		name   string
		change func(*trio)
		reason string
	}{
		{"all is well", made, ""},
		{"it is yet to be made", func(v *trio) { v.host = nil }, ""},
		{"it has gone", func(v *trio) { made(v); v.host = nil }, "VolumeLost"},
		{"it is going", func(v *trio) { made(v); v.host.DeletionTimestamp = &metav1.Time{} }, "VolumeLost"},
		{"an earlier one is there", func(v *trio) { v.host.Annotations[idAnnotation] = "claim-0" }, "NameTaken"},
		{"an earlier one is going", func(v *trio) { v.host.Annotations[idAnnotation], v.host.DeletionTimestamp = "claim-0", &metav1.Time{} }, pending},
		{"it is in another host", func(v *trio) { v.config = linkTo(t, "west", "{mode: Aggregate}") }, "VolumeElsewhere"},
		{"it has left hostClaims", func(v *trio) { v.volume = placeholder(v.config, v.claim) }, "NotAllowed"},
		{"it is at home", func(v *trio) { v.volume.Spec.CSI = nil }, "VolumeElsewhere"},
		{"it is another claim's", func(v *trio) { v.claim.Name = "other" }, "VolumeElsewhere"},
		{"the mapping has changed", func(v *trio) { v.config.Offloads[0].HostNamespace = "shop" }, "VolumeElsewhere"},
	} {
		v, got := newTrio(t), ""
		c.change(v)
		refusal := judgeVolume(v.config, &v.config.Offloads[0], v.claim, v.volume)
		if refusal == nil {
			refusal, _ = errors.AsType[*link.Refusal](judgeHost(v.config, v.volume, v.host))
		}
		if refusal != nil {
			got = refusal.Reason
		}
		if got != c.reason {
			t.Errorf("%s: got %q, want %q", c.name, got, c.reason)
		}
	}
}

func TestPins(t *testing.T) {
	const pools = "{mode: Pool, pools: [{name: x, selector: {matchLabels: {zone: x}}}, {name: z, selector: {matchLabels: {zone: z}}}]}"
	var hostNodes []*corev1.Node
	for name, zone := range map[string]string{"a": "x", "b": "x", "c": "z"} {
		hostNodes = append(hostNodes, must.Parse[corev1.Node](t, "{metadata: {name: "+name+", labels: {kubernetes.io/hostname: "+name+"-host, zone: "+zone+", region: "+name+"}}}"))
	}
	// seen is a virtual node's labels.
	seen := func(config *contract.Link, name, zone string) map[string]string {
		labels := config.NodeLabels(name, "")
		labels["zone"] = zone
		return labels
	}
	for _, c := range []struct {
		name, nodes, key, value string
		want                    []string
	}{
		{"a local volume", "{mode: PerNode}", corev1.LabelHostname, "b-host", []string{"b.east"}},
		{"a zone, with a node to come", "{mode: PerNode}", "zone", "x", []string{"a.east", "b.east", "later.east"}},
		{"a label that the Cluster replaces", "{mode: PerNode}", "region", "c", []string{"c.east"}},
		{"a node that is not lent", "{mode: PerNode}", corev1.LabelHostname, "other", []string{"a.east", "b.east", "c.east", "later.east"}},
		{"a pool", pools, corev1.LabelHostname, "b-host", []string{"exclave-east-x"}},
	} {
		config := linkTo(t, "east", c.nodes)
		behind := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term(c.key, corev1.NodeSelectorOpIn, c.value)}},
		}}}
		home := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: pin(config, reach(config, behind, hostNodes))}}
		zones := map[string]string{"a.east": "x", "b.east": "x", "c.east": "z", "later.east": "x"}
		if c.nodes == pools {
			zones = map[string]string{"exclave-east-x": "", "exclave-east-z": ""}
		}
		var got []string
		for name, zone := range zones {
			if storagehelpers.CheckNodeAffinity(home, seen(config, name, zone)) == nil {
				got = append(got, name)
			}
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if storagehelpers.CheckNodeAffinity(home, seen(linkTo(t, "west", c.nodes), "b.east", "x")) == nil {
			t.Errorf("%s: a node of another host will do", c.name)
		}
		if storagehelpers.CheckNodeAffinity(home, seen(linkTo(t, "east", "{mode: Aggregate}"), "exclave-east", "")) != nil {
			t.Errorf("%s: no node will do after a change of mode", c.name)
		}
	}
}
