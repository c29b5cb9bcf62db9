package links

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/nodes"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestALostHostsCordonIsTheAgentsToLift(t *testing.T) {
	const perNode, recorded = "labels: {exclave.dev/node-mode: PerNode}", `"labels":["disk"]`
	for name, c := range map[string]struct {
		node, keeps string
		byAgent     bool
	}{
		"a mirrored node":       {"metadata: {" + perNode + ", annotations: {exclave.dev/mirrored: '{" + recorded + "}'}}", recorded, true},
		"one with no record":    {"metadata: {" + perNode + "}", "", true},
		"one cordoned by hand":  {"metadata: {" + perNode + "}, spec: {unschedulable: true}", "", false},
		"one that Git declares": {"metadata: {labels: {exclave.dev/node-mode: Aggregate}}", "", false},
	} {
		node := must.Parse[corev1.Node](t, "{"+c.node+"}")
		patch := cordonPatch(*node)
		if (patch != nil) != c.byAgent {
			t.Fatalf("%s: the patch is %q", name, patch)
		}
		if patch == nil {
			continue
		}
		must.Succeed(t, json.Unmarshal(patch, node))
		if !node.Spec.Unschedulable || !nodes.CordonedByAgent(node) || !strings.Contains(node.Annotations[contract.MirroredAnnotation], c.keeps) {
			t.Errorf("%s: the patch is %s", name, patch)
		}
	}
}
