package volumes

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/pods"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// A name in hostClaims means the claim that each host has already, to which nothing is ever written.
// Only home's scheduler needs a claim of that name at home. It is bound to a placeholder: a stand-in
// that belongs to no one host, and selects the virtual nodes that are labelled as reaching the claim.

// placeholderAttribute marks a placeholder.
const placeholderAttribute = "hostClaim"

// usersTurn is how long a pod's missing claim is left to a user who applies both at once.
const usersTurn = 2 * time.Second

func isPlaceholder(volume *corev1.PersistentVolume) bool {
	return volume != nil && volume.Spec.CSI != nil && volume.Spec.CSI.Driver == contract.VolumeDriver && volume.Spec.CSI.VolumeAttributes[placeholderAttribute] != ""
}

// placeholder returns the PersistentVolume for a home claim that is named in hostClaims.
func placeholder(config *contract.Link, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: storagehelpers.GetPersistentVolumeClaimClass(claim)}}
	volume := standIn(config, config.Offload(claim.Namespace), claim, class)
	delete(volume.Labels, contract.HostLabel)
	volume.Annotations[madeAnnotation] = "true" // An agent that knows no placeholders then makes no empty volume for it.
	volume.Spec.CSI.VolumeHandle = placeholderAttribute + "-" + string(claim.UID)
	volume.Spec.CSI.VolumeAttributes[placeholderAttribute] = "true"
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
		term(contract.HostClaimLabel(claim.Namespace, claim.Name), corev1.NodeSelectorOpExists),
	}}}
	return volume
}

// placeholderClaim returns the home claim for a name in hostClaims, where the user has made none.
func placeholderClaim(linkID string, key types.NamespacedName) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{contract.LinkLabel: linkID}},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new(contract.StorageClass),
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1")}},
		},
	}
}

// syncHostClaim lets home schedule the pods that mount a host's claim, or tells them why it cannot. The home claim may be nil.
func (c *controller) syncHostClaim(ctx context.Context, key types.NamespacedName, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	var entitled []*corev1.Pod
	var after time.Duration
	for _, pod := range c.waitingFor(key) {
		offload := c.config.OffloadOf(pod)
		listed, refusal := slices.Contains(offload.HostClaims, key.Name), notListed(offload, key.Name)
		if listed {
			entitled, refusal = append(entitled, pod), hostClaimMissing(c.config, offload, key.Name)
		}
		if !listed || !reachable(c.link, offload, key.Name) {
			c.recorder.Event(pod, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
			after = refusalPause
		}
	}
	home := c.link.Home.Client.CoreV1()
	var err error
	switch {
	case claim == nil && len(entitled) > 0:
		if !slices.ContainsFunc(entitled, func(pod *corev1.Pod) bool { return time.Since(pod.CreationTimestamp.Time) >= usersTurn }) {
			return time.Second, nil
		}
		_, err = home.PersistentVolumeClaims(key.Namespace).Create(ctx, placeholderClaim(c.link.ID, key), metav1.CreateOptions{})
	case claim == nil || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || c.hasStandIn(claim):
	case c.leftToHosts(claim, entitled):
		_, err = home.PersistentVolumes().Create(ctx, placeholder(c.config, claim), metav1.CreateOptions{})
	case len(entitled) > 0:
		after = homeFirst
	}
	return after, client.IgnoreAlreadyExists(err)
}

// hasStandIn reports whether any link has made a claim's stand-in. Should two do so at once, home releases one.
func (c *controller) hasStandIn(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(c.standIns.By(byClaim, client.ObjectKeyFromObject(claim).String()), func(volume *corev1.PersistentVolume) bool {
		return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID
	})
}

// leftToHosts is false of an unbound claim that may yet get a volume at home, for pods that may run there.
func (c *controller) leftToHosts(claim *corev1.PersistentVolumeClaim, waiting []*corev1.Pod) bool {
	class := c.classes.Get("", storagehelpers.GetPersistentVolumeClaimClass(claim))
	switch {
	case c.link.Node(claim.Annotations[storagehelpers.AnnSelectedNode]) != nil, class != nil && class.Provisioner == contract.VolumeDriver:
		return true
	case class == nil && len(waiting) > 0 && time.Since(claim.CreationTimestamp.Time) >= homeFirst:
		return true
	}
	return slices.ContainsFunc(waiting, func(pod *corev1.Pod) bool { return c.config.OffloadOf(pod).Placement == contract.HostsOnly })
}

// reachable reports whether any of a policy's virtual nodes, of any link, reaches one of its hostClaims.
func reachable(l *link.Link, offload *contract.Offload, claim string) bool {
	reaches, serves := contract.HostClaimLabel(offload.Namespace, claim), contract.PolicyLabel(offload.Policy)
	return slices.ContainsFunc(l.HomeNodes.List(), func(node *corev1.Node) bool { return node.Labels[reaches] != "" && node.Labels[serves] != "" })
}

// mountable is false of a host's claim that is not there, or that no new pod could use.
func mountable(host *corev1.PersistentVolumeClaim) bool {
	return host != nil && host.DeletionTimestamp == nil && host.Status.Phase != corev1.ClaimLost
}

// prepareHostClaim checks that a pod may mount a host's claim, and that it is there.
func (k *Keeper) prepareHostClaim(ctx context.Context, in pods.Input, name string) error {
	restoring := in.Home.Status.Phase == corev1.PodRunning
	if !slices.Contains(in.Offload.HostClaims, name) {
		return notListed(in.Offload, name)
	}
	host, err := k.liveHostClaim(ctx, in.Offload.HostNamespace, name)
	if err != nil || mountable(host) {
		return err
	}
	refusal := hostClaimMissing(in.Link, in.Offload, name)
	refusal.Final = in.Node != nil && !restoring && in.Node.Labels[contract.HostClaimLabel(in.Offload.Namespace, name)] == "" && reachable(k.link, in.Offload, name)
	return refusal
}

func notListed(offload *contract.Offload, claim string) *link.Refusal {
	return link.Refuse("NotAllowed", "claim %s stands for a host's own, which OffloadPolicy %s does not list; add it to hostClaims, or use another claim", claim, offload.Policy)
}

func hostClaimMissing(config *contract.Link, offload *contract.Offload, claim string) *link.Refusal {
	return link.Refuse("HostClaimMissing", "%s has no claim %s/%s that its nodes can mount; make it there, or remove it from hostClaims in OffloadPolicy %s",
		config.Host.Name, offload.HostNamespace, claim, offload.Policy)
}
