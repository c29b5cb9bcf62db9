package objects

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// kind is a kind of object that crosses a link.
type kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
	accountKind   = "ServiceAccount"
)

func coreKind(name string) kind {
	return kind{name, corev1.SchemeGroupVersion.WithResource(strings.ToLower(name) + "s")}
}

// kinds returns all that may cross for an offload.
func kinds(offload *contract.Offload) []kind {
	all := []kind{coreKind(secretKind), coreKind(configMapKind), coreKind(accountKind)}
	for _, reflected := range offload.Reflect {
		version := schema.FromAPIVersionAndKind(reflected.APIVersion, reflected.Kind).GroupVersion()
		if k := (kind{reflected.Kind, version.WithResource(reflected.Resource)}); !slices.Contains(all, k) {
			all = append(all, k)
		}
	}
	return all
}

// reflected is true of kinds that pods do not name, so that all their objects cross.
func (k kind) reflected() bool {
	return k.Resource.Group != "" || k.Name != secretKind && k.Name != configMapKind && k.Name != accountKind
}

// key names an object as it is at home.
type key struct {
	Kind            kind
	Namespace, Name string
}

func (k key) hostName(offload *contract.Offload) string {
	switch k.Kind {
	case coreKind(configMapKind):
		return HostConfigMapName(k.Name, offload.APIAccess)
	case coreKind(accountKind):
		return contract.MirroredAccount(k.Name)
	}
	return k.Name
}

// homeName undoes hostName.
func (k kind) homeName(hostName string) string {
	if original := strings.TrimPrefix(hostName, homePrefix); k == coreKind(configMapKind) && injected(original) {
		return original
	}
	if k == coreKind(accountKind) && hostName == contract.MirroredAccount("default") {
		return "default"
	}
	return hostName
}

// PullSecrets returns a home pod's pull secrets, less those that OpenShift made
// for its account: they open the home's registry, and would keep the host from
// adding its own.
func PullSecrets(pod *corev1.Pod) []corev1.LocalObjectReference {
	return slices.DeleteFunc(slices.Clone(pod.Spec.ImagePullSecrets), func(secret corev1.LocalObjectReference) bool {
		suffix, found := strings.CutPrefix(secret.Name, pod.Spec.ServiceAccountName+"-dockercfg-")
		return found && len(suffix) == 5
	})
}

// needs returns the objects that a home pod names.
func needs(pod *corev1.Pod, access contract.APIAccess) []key {
	var keys []key
	need := func(kindName, name string) {
		hostsOwn := kindName == configMapKind && injected(name) && access == contract.APIAccessHost
		if k := (key{coreKind(kindName), pod.Namespace, name}); name != "" && !hostsOwn && !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	need(accountKind, pod.Spec.ServiceAccountName)
	for _, secret := range PullSecrets(pod) {
		need(secretKind, secret.Name)
	}
	VisitNames(&pod.Spec,
		func(name *string) { need(secretKind, *name) },
		func(name *string) { need(configMapKind, *name) })
	return keys
}

// VisitNames visits each place where a pod's volumes and containers name a Secret or a ConfigMap.
func VisitNames(spec *corev1.PodSpec, secret, configMap func(name *string)) {
	for _, volume := range spec.Volumes {
		switch {
		case volume.Secret != nil:
			secret(&volume.Secret.SecretName)
		case volume.ConfigMap != nil:
			configMap(&volume.ConfigMap.Name)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			secret(&volume.CSI.NodePublishSecretRef.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					secret(&source.Secret.Name)
				} else if source.ConfigMap != nil {
					configMap(&source.ConfigMap.Name)
				}
			}
		}
	}
	for _, container := range Containers(spec) {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				secret(&from.SecretRef.Name)
			} else if from.ConfigMapRef != nil {
				configMap(&from.ConfigMapRef.Name)
			}
		}
		for _, env := range container.Env {
			if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil {
				secret(&from.SecretKeyRef.Name)
			} else if from != nil && from.ConfigMapKeyRef != nil {
				configMap(&from.ConfigMapKeyRef.Name)
			}
		}
	}
}

// Containers returns a pod's init, ordinary and ephemeral containers, in place.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for i := range spec.InitContainers {
		all = append(all, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	for i := range spec.EphemeralContainers {
		all = append(all, (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return all
}
