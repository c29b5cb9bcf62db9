package agent_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// podGroupCRD stands in for Volcano's, which has no status subresource either.
const podGroupCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.volcano.sh}
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {minMember: {type: integer}, queue: {type: string, default: default}}}
            status: {type: object, properties: {phase: {type: string}}}
`

func (w *world) reflection(t *testing.T) {
	Create(t, w.home, "---\n{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {namespace: gangs, name: training}, spec: {minMember: 1}}\n"+
		pod("gangs", "member", "annotations: {scheduling.k8s.io/group-name: training}", "", ""))
	// No scheduler of that name runs, so the host pod stays as it was made.
	host := Await(t, w.east, "home-gangs", "member", Exists[corev1.Pod])
	if host.Spec.SchedulerName != "volcano" || host.Annotations["scheduling.k8s.io/group-name"] != "training" {
		t.Errorf("the host pod has scheduler %q and annotations %v", host.Spec.SchedulerName, host.Annotations)
	}
	creations := w.east.Audit(t, time.Time{}).To("podgroups", "pods").Where(func(r lab.Request) bool {
		return r.Verb == "create" && r.Namespace == "home-gangs"
	})
	if len(creations) == 0 || creations[0].Resource != "podgroups" {
		t.Errorf("the PodGroup did not come first:\n%s", creations)
	}

	shows := func(c *lab.Cluster, namespace, field, want string) {
		lab.Eventually(t, field+" in "+c.Name, func() error {
			got := c.Kubectl(t, "-n", namespace, "get", "podgroups", "-o", "jsonpath={.items[*]"+field+"}").OK(t)
			return Want(got == want, "it is %q", got)
		})
	}
	w.east.Kubectl(t, "-n", "home-gangs", "patch", "podgroup", "training", "--type=merge", "-p", `{"status":{"phase":"Inqueue"}}`).OK(t)
	shows(w.home, "gangs", ".status.phase", "Inqueue")
	w.home.Kubectl(t, "-n", "gangs", "patch", "podgroup", "training", "--type=merge", "-p", `{"spec":{"minMember":2}}`).OK(t)
	shows(w.east, "home-gangs", ".spec.minMember", "2")
	w.home.Delete(t, "gangs", "podgroup/training", "pod/member")
	shows(w.east, "home-gangs", ".metadata.name", "")
}
