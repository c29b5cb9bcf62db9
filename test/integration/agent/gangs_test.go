package agent_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// In these tests the CRDs stand in for Volcano's, and the test for its controller and its scheduler.

// sharingPolicies all cover the namespace ml.
func sharingPolicies() []string {
	const common = "home: home, namespaces: [ml], placement: HostsOnly, "
	return []string{
		Document("OffloadPolicy", "ml-all", common+"hosts: {names: [east]}"),
		Document("OffloadPolicy", "ml-gangs", common+"podSelector: {matchExpressions: [{key: volcano.sh/job-name, operator: Exists}]}, keepTogether: [volcano.sh/job-name], hostSchedulerName: volcano,"+
			" reflect: [{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, resource: podgroups}, {apiVersion: example.com/v1, kind: Ticket, resource: tickets}]"),
		Document("OffloadPolicy", "ml-private", common+"podSelector: {matchLabels: {data: private}}, hosts: {names: [west]}"),
	}
}

// ticketCRD is a kind that no pod names, with a status subresource.
const ticketCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tickets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Ticket, plural: tickets}
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func podGroup(name string, size int) string {
	return fmt.Sprintf("---\n{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {namespace: ml, name: %s}, spec: {minMember: %d, queue: research}}\n", name, size)
}

// gangPod is as Volcano's controller makes it, but for its choice of a host.
func gangPod(group, name, host string) string {
	return pod("ml", name, fmt.Sprintf("labels: {volcano.sh/job-name: %[1]s}, annotations: {scheduling.k8s.io/group-name: %[1]s}", group),
		"restartPolicy: Never, schedulerName: volcano, nodeSelector: {exclave.dev/host: "+host+"}", "")
}

// awaitField waits for a field of an object in ml. That of an absent object is empty.
func awaitField(t *testing.T, c *lab.Cluster, object, field, want string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("%s of %s in %s is %q", field, object, c.Name, want), func() error {
		got := c.Kubectl(t, "-n", "ml", "get", object, "--ignore-not-found", "-o", "jsonpath={"+field+"}").OK(t)
		return Want(got == want, "it is %q", got)
	})
}

func setPhase(t *testing.T, c *lab.Cluster, group, phase string) {
	t.Helper()
	c.Kubectl(t, "-n", "ml", "patch", "podgroup", group, "--type=merge", "-p", `{"status":{"phase":"`+phase+`"}}`).OK(t)
}

func writesTo(t *testing.T, c *lab.Cluster, group string) lab.Requests {
	return c.Audit(t, time.Time{}).To("podgroups").Writes().Where(func(r lab.Request) bool {
		return strings.Contains(r.User, "exclave-link-") && r.Name == group && r.Code < 300
	})
}

func (w *world) sharedNamespace(t *testing.T) {
	Create(t, w.home, pod("ml", "step", "", "", "")+pod("ml", "private", "labels: {data: private}", "", "")+
		"---\n{apiVersion: v1, kind: Secret, metadata: {namespace: ml, name: records}}\n"+
		pod("ml", "stray", "labels: {data: private}", "nodeName: "+eastNode, "envFrom: [{secretRef: {name: records}}]"))
	if step := Await(t, w.east, "ml", "step", Ready); step.Spec.SchedulerName != corev1.DefaultSchedulerName {
		t.Errorf("a step got the scheduler %q of another policy", step.Spec.SchedulerName)
	}
	Await(t, w.west, "ml", "private", Ready)

	// ml-all selects the stray too, and has this host.
	Await(t, w.home, "ml", "stray", func(p *corev1.Pod) error {
		return Want(p.Status.Reason == "NotAllowed" && strings.Contains(p.Status.Message, "ml-private"), "its status is %+v", p.Status)
	})
	if got := w.east.Kubectl(t, "-n", "ml", "get", "pod/stray", "secret/records", "--ignore-not-found", "-o", "name").OK(t); got != "" {
		t.Errorf("east has %s", got)
	}
	w.home.Kubectl(t, "-n", "ml", "label", "pod", "stray", "data-").OK(t)
	Await(t, w.home, "ml", "stray", Ready)

	// A pod that has started stays, whichever policy its labels come to name.
	w.home.Kubectl(t, "-n", "ml", "label", "pod", "step", "data=private").OK(t)
	Await(t, w.east, "ml", "step", func(p *corev1.Pod) error {
		return Want(p.Labels["data"] == "private" && p.DeletionTimestamp == nil, "it is %+v", p.ObjectMeta)
	})
	w.home.Delete(t, "ml", "pod", "step", "private", "stray")
}

func (w *world) volcanoJob(t *testing.T) {
	const group = "podgroup/job"
	Create(t, w.home, podGroup("job", 2)+podGroup("judged", 1))
	setPhase(t, w.home, "judged", "Pending") // As a scheduler at home would, with a full queue.
	awaitField(t, w.home, group, ".status.phase", "Inqueue")
	if early := writesTo(t, w.east, "job"); len(early) > 0 {
		t.Errorf("a PodGroup with no pods crossed:\n%s", early)
	}

	Create(t, w.home, gangPod("job", "job-0", "east")+gangPod("job", "job-1", "east"))
	for _, name := range []string{"job-0", "job-1"} {
		if host := Await(t, w.east, "ml", name, Exists[corev1.Pod]); host.Spec.SchedulerName != "volcano" {
			t.Errorf("%s has the scheduler %q", name, host.Spec.SchedulerName)
		}
	}
	setPhase(t, w.east, "job", "Pending")
	awaitField(t, w.home, group, ".status.phase", "Pending")
	if message := AwaitEvent(t, w.home, "ml", "job-0", "GroupNotAdmitted"); !strings.Contains(message, "Queue research") || !strings.Contains(message, "east") {
		t.Errorf("the event says %q", message)
	}
	Await(t, w.home, "ml", "job-1", func(p *corev1.Pod) error {
		return Want(strings.Contains(p.Status.Message, "Queue research"), "its status is %+v", p.Status)
	})
	if idle := writesTo(t, w.west, "job"); len(idle) > 0 {
		t.Errorf("the PodGroup reached a host with none of its pods:\n%s", idle)
	}

	// The group leaves with its pods, and its controller is free to make others.
	w.home.Delete(t, "ml", "pod", "job-0", "job-1")
	awaitField(t, w.east, group, ".metadata.name", "")
	awaitField(t, w.home, group, ".status.phase", "Inqueue")

	Create(t, w.home, gangPod("job", "job-2", "west")+gangPod("job", "job-3", "west"))
	for _, name := range []string{"job-2", "job-3"} {
		host := Await(t, w.west, "ml", name, Exists[corev1.Pod])
		must.Succeed(t, w.west.Clientset.CoreV1().Pods("ml").Bind(t.Context(),
			&corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: host.Name}, Target: corev1.ObjectReference{Name: "west-1"}}, metav1.CreateOptions{}))
	}
	setPhase(t, w.west, "job", "Running")
	awaitField(t, w.home, group, ".status.phase", "Running")
	for _, name := range []string{"job-2", "job-3"} {
		Await(t, w.home, "ml", name, func(p *corev1.Pod) error {
			return Want(p.Spec.NodeName != "" && Ready(p) == nil, "it is %+v", p.Status)
		})
	}
	for _, name := range []string{"job-2", "job-3"} {
		report(t, w.west, "ml", name, exit(0, corev1.PodSucceeded))
	}
	setPhase(t, w.west, "job", "Completed")
	awaitField(t, w.west, group, ".metadata.name", "")
	awaitField(t, w.home, group, ".status.phase", "Completed")
	awaitField(t, w.home, "podgroup/judged", ".status.phase", "Pending")
	w.home.Delete(t, "ml", "pod/job-2", "pod/job-3", group, "podgroup/judged")
}

func (w *world) contestedStatus(t *testing.T) {
	const group = "podgroup/contested"
	Create(t, w.home, podGroup("contested", 1)+gangPod("contested", "contested-0", "west"))
	Await(t, w.west, "ml", "contested-0", Exists[corev1.Pod])
	setPhase(t, w.west, "contested", "Unknown")
	awaitField(t, w.home, group, ".status.phase", "Unknown")
	setPhase(t, w.home, "contested", "Running")
	awaitField(t, w.home, group, ".status.phase", "Unknown")
	setPhase(t, w.home, "contested", "Running")
	lab.Eventually(t, "the link gives way", func() error {
		got := w.home.Kubectl(t, "-n", "ml", "get", "events", "--field-selector", "reason=StatusContested,involvedObject.name=contested", "-o", "name").OK(t)
		return Want(got != "", "there is no event")
	})
	awaitField(t, w.home, group, ".status.phase", "Running")
	if writes := writesTo(t, w.west, "contested"); len(writes) != 1 {
		t.Errorf("a status at home must not be written to the host:\n%s", writes)
	}
	setPhase(t, w.west, "contested", "Inqueue")
	awaitField(t, w.home, group, ".status.phase", "Inqueue")
	w.home.Delete(t, "ml", "pod/contested-0", group)
}

func (w *world) onlyStatus(t *testing.T) {
	Create(t, w.home, podGroup("guarded", 1))
	asLink, err := dynamic.NewForConfig(w.home.AccountConfig(t, contract.Namespace, contract.LinkName("home-to-east")))
	must.Succeed(t, err)
	groups := asLink.Resource(schema.GroupVersionResource{Group: "scheduling.volcano.sh", Version: "v1beta1", Resource: "podgroups"}).Namespace("ml")
	const status = `{"status":{"phase":"Running"}}`
	for _, patch := range []string{
		status, `{"spec":{"minMember":9}}`, `{"spec":null}`, `{"status":{"phase":"Unknown"},"spec":{"queue":"other"}}`,
		`{"metadata":{"labels":{"exclave.dev/link":"home-to-east"}}}`, `{"metadata":{"annotations":{"a":"b"}}}`, `{"metadata":{"finalizers":["example.com/hold"]}}`,
		`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"none","uid":"1"}]}}`,
	} {
		_, err := groups.Patch(t.Context(), "guarded", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		if refused := err != nil && strings.Contains(err.Error(), "a link may write only"); patch == status && err != nil || patch != status && !refused {
			t.Errorf("the patch %s gave %v", patch, err)
		}
	}
	if err := groups.Delete(t.Context(), "guarded", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("deleting gave %v", err)
	}
	w.home.Delete(t, "ml", "podgroup/guarded")
}

func (w *world) unnamedObject(t *testing.T) {
	const ticket = "ticket/licence"
	Create(t, w.home, "---\n{apiVersion: example.com/v1, kind: Ticket, metadata: {namespace: ml, name: licence}, spec: {seats: 1}}\n")
	awaitField(t, w.east, ticket, ".spec.seats", "1")
	awaitField(t, w.west, ticket, ".spec.seats", "1")
	w.west.Kubectl(t, "-n", "ml", "patch", ticket, "--subresource=status", "--type=merge", "-p", `{"status":{"state":"Valid"}}`).OK(t)
	awaitField(t, w.home, ticket, ".status.state", "Valid")
	w.home.Delete(t, "ml", ticket)
	awaitField(t, w.east, ticket, ".metadata.name", "")
	awaitField(t, w.west, ticket, ".metadata.name", "")
}
