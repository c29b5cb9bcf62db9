package agent_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func (w *world) refusals(t *testing.T) {
	const pinned = "nodeName: " + eastNode
	Create(t, w.east, "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: hosts-own}, stringData: {value: hosts}}\n"+pod("apps", "taken", "labels: {owner: east}", "", ""))
	Create(t, w.home, `---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: hosts-own}, stringData: {value: homes}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: stays}, stringData: {value: private}}
`)
	cases := []struct{ namespace, name, metadata, spec, container, reason, says string }{
		{"apps", "not-selected", "labels: {stay: home}", pinned, "", "NotAllowed", "OffloadPolicy apps"},
		{"apps", "host-path", "", "volumes: [{name: root, hostPath: {path: /data}}]", "envFrom: [{secretRef: {name: stays}}]", "PodSecurity", "hostPath"},
		{"apps", "privileged", "", pinned, "securityContext: {privileged: true}", "PodSecurity", "privileged"},
		{"apps", "greedy", "", pinned, "resources: {limits: {example.com/fpga: 3}}", "OverQuota", "raise the quota"},
		{"apps", "too-big", "", "", "resources: {requests: {memory: 40Gi}}", "NoNodeFits", "40Gi memory"},
		{"apps", "claim", "", pinned + ", volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]", "", "ClaimPending", "claim data does not exist"},
		{"apps", "taken", "", "", "", "NameTaken", "Pod apps/taken"},
		{"apps", "secret-taken", "", "", "envFrom: [{secretRef: {name: hosts-own}}]", "NameTaken", "Secret apps/hosts-own"},
	}
	if stray := w.home.Kubectl(t, "-n", "private", "run", "stray", "--image=app:1", `--overrides={"spec":{"nodeName":"`+eastNode+`"}}`); !strings.Contains(stray.Stderr, "no OffloadPolicy") {
		t.Errorf("a pod of a namespace that no policy covers is not refused: %s", stray)
	}
	var pods strings.Builder
	for _, c := range cases {
		pods.WriteString(pod(c.namespace, c.name, c.metadata, c.spec, c.container))
	}
	Create(t, w.home, pods.String())
	for _, c := range cases {
		if message := AwaitEvent(t, w.home, c.namespace, c.name, c.reason); !strings.Contains(message, c.says) {
			t.Errorf("%s: the event says %q, and not %q", c.name, message, c.says)
		}
		Await(t, w.home, c.namespace, c.name, func(p *corev1.Pod) error {
			return Want(p.Status.Reason == c.reason, "its reason is %q", p.Status.Reason)
		})
		if c.name != "taken" {
			AwaitGone(t, w.east, &corev1.Pod{}, c.namespace, c.name)
		}
	}
	Await(t, w.home, "apps", "too-big", Phase(corev1.PodPending))
	AwaitGone(t, w.east, &corev1.Secret{}, "apps", "stays")

	for _, c := range cases[:len(cases)-1] {
		must.Succeed(t, w.home.Clientset.CoreV1().Pods(c.namespace).Delete(t.Context(), c.name, *metav1.NewDeleteOptions(30)))
		AwaitGone(t, w.home, &corev1.Pod{}, c.namespace, c.name)
	}
	if own := Await(t, w.east, "apps", "taken", Exists[corev1.Pod]); own.Labels["owner"] != "east" || own.DeletionTimestamp != nil {
		t.Errorf("the host's own pod was touched: %+v", own.ObjectMeta)
	}
	if own := Await(t, w.east, "apps", "hosts-own", Exists[corev1.Secret]); string(own.Data["value"]) != "hosts" {
		t.Error("the host's own Secret was overwritten")
	}
	w.east.Delete(t, "apps", "secret/hosts-own", "pod/taken")
	if cured := Await(t, w.home, "apps", "secret-taken", Ready); cured.Status.Reason != "" {
		t.Errorf("it runs, and still has the reason %s", cured.Status.Reason)
	}
}

func (w *world) quota(t *testing.T) {
	asks := func(namespace string) string {
		return pod(namespace, "hungry", "", "nodeName: "+eastNode, "resources: {limits: {example.com/fpga: 2}}")
	}
	Create(t, w.home, asks("quota-a"))
	Await(t, w.home, "quota-a", "hungry", Ready)
	Create(t, w.home, asks("quota-b"))
	AwaitEvent(t, w.home, "quota-b", "hungry", "OverQuota")
	report(t, w.east, "quota-a", "hungry", exit(0, corev1.PodSucceeded))
	Await(t, w.home, "quota-b", "hungry", Ready)
	w.home.Delete(t, "quota-b", "pod", "hungry")
}
