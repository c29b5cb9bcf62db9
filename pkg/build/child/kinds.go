package child

import (
	"regexp"
	"strings"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/object"
)

// kindName is what an API server accepts as a kind, a CRD's included.
var kindName = regexp.MustCompile(`^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$`)

// commonKinds are the built-in kinds that people write by hand, by API group.
var commonKinds = map[string][]string{
	"": {
		"ConfigMap", "Endpoints", "LimitRange", "Namespace", "PersistentVolume", "PersistentVolumeClaim",
		"Pod", "ResourceQuota", "Secret", "Service", "ServiceAccount",
	},
	"apps":                      {"DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"},
	"autoscaling":               {"HorizontalPodAutoscaler"},
	"batch":                     {"CronJob", "Job"},
	"networking.k8s.io":         {"Ingress", "IngressClass", "NetworkPolicy"},
	"policy":                    {"PodDisruptionBudget"},
	"rbac.authorization.k8s.io": {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
}

// checkKind finds a kind that no cluster can serve. Left alone, a "secret" or a
// "Rolebinding" would pass review with no warning and no rights in its plan.
func checkKind(node *document.Node) fleet.Problems {
	kind, at := node.TextAt("kind"), node.Get("kind").Position
	if !kindName.MatchString(kind) {
		return ProblemAt(at, "kind %q is not the name of a kind; write it in ASCII letters and digits, as in ConfigMap", kind)
	}
	for _, known := range commonKinds[object.GroupOf(node.TextAt("apiVersion"))] {
		if known != kind && strings.EqualFold(known, kind) {
			return ProblemAt(at, "kind %q has the wrong letter case; write %q", kind, known)
		}
	}
	return nil
}
