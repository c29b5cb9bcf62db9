package copies

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/contract"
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

// reflected is true of the kinds in a policy's reflect, whose status comes home.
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
