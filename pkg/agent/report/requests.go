package report

import (
	"encoding/json"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Requests is what a pod asks for, as a quota counts it. Pods that ask for the same have
// equal Requests and share their memory, which a map for each of 10,000 pods would not.
type Requests struct{ encoded unique.Handle[string] }

func requestsOf(pod *corev1.Pod) Requests {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for name, limit := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		list[limitPrefix+name] = limit
	}
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	encoded, _ := json.Marshal(list) // Quantities always encode.
	return Requests{unique.Make(string(encoded))}
}

const limitPrefix = "limits."

// List returns a new list, by contract.QuotaResource.
func (r Requests) List() corev1.ResourceList {
	var list corev1.ResourceList
	encoded, _ := r.MarshalJSON()
	_ = json.Unmarshal(encoded, &list) // It was encoded from one.
	return list
}

// MarshalJSON writes the List.
func (r Requests) MarshalJSON() ([]byte, error) {
	if r == (Requests{}) {
		return []byte("{}"), nil
	}
	return []byte(r.encoded.Value()), nil
}

func (r Requests) compare(other Requests) int {
	return strings.Compare(r.encoded.Value(), other.encoded.Value())
}
