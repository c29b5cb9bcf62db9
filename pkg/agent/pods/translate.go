package pods

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/cluster"
	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

const ownPrefix = "exclave.dev/"

// Translate returns the host pod for a home pod, ephemeral containers included, or
// a *link.Refusal for a field that cannot be honoured. It changes nothing in its input.
func Translate(in Input) (*corev1.Pod, error) {
	if err := unsupported(&in.Home.Spec); err != nil {
		return nil, err
	}
	host := &corev1.Pod{ObjectMeta: metadata(in), Spec: *in.Home.Spec.DeepCopy()}
	spec := &host.Spec

	spec.ServiceAccountName, spec.DeprecatedServiceAccount = contract.MirroredAccount(spec.ServiceAccountName), ""
	// Home has already added the token volume, if the pod is to have one.
	spec.AutomountServiceAccountToken = new(false)
	spec.ImagePullSecrets = copies.PullSecrets(in.Home)
	// The variables would describe the host's Services.
	spec.EnableServiceLinks = new(false)
	// Home has acted on these, and the host works out its own overhead.
	spec.Priority, spec.PriorityClassName, spec.PreemptionPolicy = nil, "", nil
	spec.ReadinessGates, spec.SchedulingGates, spec.Overhead = nil, nil, nil
	spec.Tolerations = slices.DeleteFunc(spec.Tolerations, aboutTheLink)
	spec.SchedulerName = contract.SchedulerInHost(spec.SchedulerName)
	if in.Link.Scheduling != contract.SchedulingHost {
		spec.SchedulerName = ""
	}
	spec.SchedulerName = cmp.Or(in.Offload.HostSchedulerName, spec.SchedulerName)

	copies.VisitNames(spec, func(*string) {}, func(name *string) { *name = copies.HostConfigMapName(*name, in.Offload.APIAccess) })
	for _, translate := range []func(Input, *corev1.Pod) error{translateEnv, placeOnNodes, placeAmongPods} {
		if err := translate(in, host); err != nil {
			return nil, err
		}
	}
	translateDownwardVolumes(in, host)
	giveHomeName(in, spec)
	switchOffInjectors(host)
	remember(in, host, size(&in.Home.Spec))
	return host, nil
}

// metadata leaves out owners and finalizers, which mean nothing in the host.
func metadata(in Input) metav1.ObjectMeta {
	labels := map[string]string{contract.LinkLabel: in.Link.ID, contract.NamespaceLabel: in.Home.Namespace, contract.GatesLabel: cluster.Gates(in.Home)}
	for key, value := range in.Home.Labels {
		if !strings.HasPrefix(key, ownPrefix) {
			labels[key] = value
		}
	}
	annotations := map[string]string{}
	maps.Copy(annotations, autoscalerHints(in))
	maps.Copy(annotations, in.Home.Annotations)
	for _, key := range []string{
		corev1.LastAppliedConfigAnnotation, corev1.MirrorPodAnnotationKey, syncedAnnotation, contract.TermAnnotation, sccAnnotation, sccSubjectAnnotation,
		contract.HostAnnotation, contract.HostNodeAnnotation,
	} {
		delete(annotations, key)
	}
	delete(annotations, contract.AssignmentAnnotation)
	delete(annotations, sentForAnnotation)
	maps.Copy(annotations, downwardValues(in))
	annotations[cluster.HomeUIDAnnotation] = string(in.Home.UID)
	return metav1.ObjectMeta{Namespace: in.Offload.HostNamespace, Name: in.Home.Name, Labels: labels, Annotations: annotations}
}

// aboutTheLink is true of tolerations that say what home does during a cut. In the
// host they would hold a pod on a dead node, so the host's defaults take their place.
func aboutTheLink(toleration corev1.Toleration) bool {
	return toleration.Key == contract.VirtualTaint || toleration.Key == corev1.TaintNodeNotReady || toleration.Key == corev1.TaintNodeUnreachable
}

func unsupported(spec *corev1.PodSpec) error {
	refuse := func(field, advice string) error {
		return link.Refuse("Unsupported", "%s cannot follow a pod to a host; %s, or keep the pod at home with the OffloadPolicy's podSelector", field, advice)
	}
	switch {
	case len(spec.ResourceClaims) > 0:
		return refuse("spec.resourceClaims", "ask for the device under resources.limits")
	case spec.SchedulingGroup != nil:
		return refuse("spec.schedulingGroup", "use the OffloadPolicy's reflect and hostSchedulerName")
	}
	for _, volume := range spec.Volumes {
		switch source := volume.VolumeSource; {
		case source.Projected != nil:
			for _, projection := range source.Projected.Sources {
				if projection.ClusterTrustBundle != nil || projection.PodCertificate != nil {
					return refuse("the certificates in volume "+volume.Name, "put them in a Secret or a ConfigMap")
				}
			}
		case source.EmptyDir == nil && source.Secret == nil && source.ConfigMap == nil && source.DownwardAPI == nil &&
			source.CSI == nil && source.Image == nil && source.NFS == nil && source.HostPath == nil &&
			source.PersistentVolumeClaim == nil && source.Ephemeral == nil:
			return refuse("the storage plugin of volume "+volume.Name, "use a claim or a csi volume")
		}
	}
	return nil
}
