package pods

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/copies"
	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// A downward volume can hold no literal, so the home's value of a field goes in
// the annotation downwardPrefix + its path, and the volume reads that.
const downwardPrefix = ownPrefix + "home."

// hostNodeVariable holds the host's node, from which a virtual node's name is made.
const hostNodeVariable = "EXCLAVE_HOST_NODE"

// homeValue returns a field that the host's downward API would get wrong.
func homeValue(home *corev1.Pod, path string) (string, bool) {
	switch path {
	case "metadata.namespace":
		return home.Namespace, true
	case "metadata.uid":
		return string(home.UID), true
	case "metadata.labels":
		return formatMap(home.Labels), true
	case "metadata.annotations":
		return formatMap(home.Annotations), true
	case "spec.serviceAccountName":
		return home.Spec.ServiceAccountName, true
	}
	return "", false
}

// formatMap writes a map as a kubelet does.
func formatMap(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n")
}

func translateEnv(in Input, host *corev1.Pod) error {
	for _, container := range copies.Containers(&host.Spec) {
		var translated []corev1.EnvVar
		for _, env := range container.Env {
			if env.ValueFrom == nil || env.ValueFrom.FieldRef == nil {
				translated = append(translated, env)
				continue
			}
			path := env.ValueFrom.FieldRef.FieldPath
			value, differs := homeValue(in.Home, path)
			switch {
			case differs:
			case path != "spec.nodeName":
				translated = append(translated, env)
				continue
			case in.Node != nil:
				value = in.Node.Name
			case in.Link.Nodes.Mode == contract.NodesAggregate:
				value = contract.AggregateNodeName(in.Link.Host.Name)
			case in.Link.Nodes.Mode == contract.NodesPerNode:
				translated = append(translated, corev1.EnvVar{Name: hostNodeVariable, ValueFrom: env.ValueFrom})
				value = in.Link.PerNodeName("$(" + hostNodeVariable + ")")
			default:
				return link.Refuse("Unsupported", "variable %s reads spec.nodeName, and a pod's pool is not known until %s has scheduled it; set nodeName, or remove the variable",
					env.Name, in.Link.Host.Name)
			}
			translated = append(translated, corev1.EnvVar{Name: env.Name, Value: value})
		}
		container.Env = translated
	}
	return nil
}

// downwardFields returns the fields that a pod's volumes read. Beside a token for
// the host they stay the host's: a client needs the namespace that it may use there.
func downwardFields(spec *corev1.PodSpec, access contract.APIAccess) []*corev1.ObjectFieldSelector {
	var files []corev1.DownwardAPIVolumeFile
	for _, volume := range spec.Volumes {
		if volume.DownwardAPI != nil {
			files = append(files, volume.DownwardAPI.Items...)
		}
		if volume.Projected == nil {
			continue
		}
		token := slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool { return source.ServiceAccountToken != nil })
		for _, source := range volume.Projected.Sources {
			if source.DownwardAPI != nil && (!token || access != contract.APIAccessHost) {
				files = append(files, source.DownwardAPI.Items...)
			}
		}
	}
	var fields []*corev1.ObjectFieldSelector
	for _, file := range files {
		if file.FieldRef != nil {
			fields = append(fields, file.FieldRef)
		}
	}
	return fields
}

// downwardValues returns the annotations that the host pod's volumes will read.
func downwardValues(in Input) map[string]string {
	values := map[string]string{}
	for _, field := range downwardFields(&in.Home.Spec, in.Offload.APIAccess) {
		if value, differs := homeValue(in.Home, field.FieldPath); differs {
			values[downwardPrefix+field.FieldPath] = value
		}
	}
	return values
}

func translateDownwardVolumes(in Input, host *corev1.Pod) {
	for _, field := range downwardFields(&host.Spec, in.Offload.APIAccess) {
		if _, differs := host.Annotations[downwardPrefix+field.FieldPath]; differs {
			field.FieldPath = "metadata.annotations['" + downwardPrefix + field.FieldPath + "']"
		}
	}
}
