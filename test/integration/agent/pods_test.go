package agent_test

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func (w *world) crossing(t *testing.T) {
	Create(t, w.home, `---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: password}, stringData: {value: first}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: unused}, stringData: {value: private}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: registry}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: apps, name: worker}, imagePullSecrets: [{name: registry}]}
`+pod("apps", "crosses", "labels: {app: a}", "serviceAccountName: worker, restartPolicy: Never, volumes: [{name: s, secret: {secretName: password}}]",
		"envFrom: [{configMapRef: {name: comes-later}}]"))
	home := Await(t, w.home, "apps", "crosses", Ready)
	host := Await(t, w.east, "apps", "crosses", settled)
	if home.Spec.NodeName != eastNode || host.Labels["app"] != "a" || host.Spec.ServiceAccountName != "worker" {
		t.Errorf("it is on %s at home, and has labels %v and account %s in the host", home.Spec.NodeName, host.Labels, host.Spec.ServiceAccountName)
	}
	holds := func(value string) func(*corev1.Secret) error {
		return func(s *corev1.Secret) error { return Want(string(s.Data["value"]) == value, "it holds %q", s.Data) }
	}
	Await(t, w.east, "apps", "password", holds("first"))
	Await(t, w.east, "apps", "registry", Exists[corev1.Secret])
	AwaitGone(t, w.east, &corev1.Secret{}, "apps", "unused")

	w.home.Kubectl(t, "-n", "apps", "create", "configmap", "comes-later", "--from-literal=a=b").OK(t)
	Await(t, w.east, "apps", "comes-later", Exists[corev1.ConfigMap])
	w.home.Kubectl(t, "-n", "apps", "patch", "secret", "password", "-p", `{"stringData":{"value":"second"}}`).OK(t)
	Await(t, w.east, "apps", "password", holds("second"))
	w.east.Kubectl(t, "-n", "apps", "patch", "secret", "password", "-p", `{"stringData":{"value":"edited in the host"}}`).OK(t)
	Await(t, w.east, "apps", "password", holds("second"))

	must.Succeed(t, w.east.Client.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "apps", Name: "pulled"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "apps", Name: host.Name, UID: host.UID},
		Type:           corev1.EventTypeNormal, Reason: "Pulled", Message: "the image is there",
	}))
	if message := AwaitEvent(t, w.home, "apps", "crosses", "Pulled"); message != "the image is there" {
		t.Errorf("the event says %q at home", message)
	}

	report(t, w.east, "apps", "crosses", exit(7, corev1.PodFailed))
	if ended := Await(t, w.home, "apps", "crosses", Phase(corev1.PodFailed)).Status.ContainerStatuses[0].State.Terminated; ended == nil || ended.ExitCode != 7 {
		t.Errorf("at home it ended with %+v", ended)
	}
	AwaitGone(t, w.east, &corev1.Secret{}, "apps", "password")
	AwaitGone(t, w.east, &corev1.Secret{}, "apps", "registry")
	AwaitGone(t, w.east, &corev1.ConfigMap{}, "apps", "comes-later")
	AwaitGone(t, w.east, &corev1.ServiceAccount{}, "apps", "worker")
}

func (w *world) changes(t *testing.T) {
	Create(t, w.home, pod("apps", "changes", "labels: {old: x}", "readinessGates: [{conditionType: example.com/registered}]", "resources: {requests: {cpu: 100m, memory: 32Mi}}"))
	if Ready(Await(t, w.home, "apps", "changes", Phase(corev1.PodRunning))) == nil {
		t.Error("it is Ready before its gate is")
	}
	kubectl := func(c *lab.Cluster, args ...string) {
		c.Kubectl(t, append([]string{"-n", "apps"}, args...)...).OK(t)
	}
	resizes := lab.KubernetesAtLeast(33)
	// Home allows a resize only once the pod's node reports its resources.
	report(t, w.east, "apps", "changes", func(status *corev1.PodStatus) { status.ContainerStatuses[0].Resources = &corev1.ResourceRequirements{} })
	kubectl(w.home, "patch", "pod", "changes", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"example.com/registered","status":"True"}]}}`)
	Await(t, w.home, "apps", "changes", func(p *corev1.Pod) error {
		return errors.Join(Ready(p), Want(!resizes || p.Status.ContainerStatuses[0].Resources != nil, "it reports no resources"))
	})

	kubectl(w.east, "label", "pod", "changes", "hosts=own")
	kubectl(w.home, "label", "pod", "changes", "old-", "new=y")
	kubectl(w.home, "set", "image", "pod/changes", "main=app:2")
	cpu := int64(100)
	if resizes {
		cpu = 200
		kubectl(w.home, "patch", "pod", "changes", "--subresource=resize", "-p", `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"200m"}}}]}}`)
	}
	kubectl(w.home, "debug", "changes", "--image=tools:1", "--container=debugger", "--profile=baseline")
	Await(t, w.east, "apps", "changes", func(p *corev1.Pod) error {
		main := p.Spec.Containers[0]
		return Want(p.Labels["old"] == "" && p.Labels["new"] == "y" && p.Labels["hosts"] == "own" && main.Image == "app:2" &&
			main.Resources.Requests.Cpu().MilliValue() == cpu && len(p.Spec.EphemeralContainers) == 1,
			"it has labels %v, image %s, cpu %s and %d ephemeral containers", p.Labels, main.Image, main.Resources.Requests.Cpu(), len(p.Spec.EphemeralContainers))
	})

	report(t, w.east, "apps", "changes", func(status *corev1.PodStatus) {
		status.ContainerStatuses[0].RestartCount, status.PodIP, status.PodIPs = 3, "127.0.0.9", []corev1.PodIP{{IP: "127.0.0.9"}}
	})
	home := Await(t, w.home, "apps", "changes", func(p *corev1.Pod) error {
		return Want(p.Status.ContainerStatuses[0].RestartCount == 3, "its restarts have not come home")
	})
	if home.Status.PodIP != "" {
		t.Errorf("under Tunnel it has the address %s at home", home.Status.PodIP)
	}
}

func (w *world) deletion(t *testing.T) {
	Create(t, w.home, pod("apps", "slow", "", "", ""))
	Await(t, w.east, "apps", "slow", settled)
	hostPods := w.east.Clientset.CoreV1().Pods("apps")
	hold := func(finalizers string) {
		_, err := hostPods.Patch(t.Context(), "slow", types.MergePatchType, []byte(`{"metadata":{"finalizers":`+finalizers+`}}`), metav1.PatchOptions{})
		must.Succeed(t, err)
	}
	hold(`["example.com/still-stopping"]`)
	// The stand-in cuts the grace period short at once, so only a watch sees the agent's.
	changes, err := hostPods.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=slow"})
	must.Succeed(t, err)
	defer changes.Stop()
	must.Succeed(t, w.home.Clientset.CoreV1().Pods("apps").Delete(t.Context(), "slow", *metav1.NewDeleteOptions(77)))
	Await(t, w.east, "apps", "slow", func(p *corev1.Pod) error { return Want(p.DeletionTimestamp != nil, "it is not being deleted") })
	for change := range changes.ResultChan() {
		if grace := change.Object.(*corev1.Pod).DeletionGracePeriodSeconds; grace != nil {
			if *grace != 77 {
				t.Errorf("the host pod was given %d seconds", *grace)
			}
			break
		}
	}
	report(t, w.east, "apps", "slow", exit(0, corev1.PodSucceeded))
	Await(t, w.home, "apps", "slow", Phase(corev1.PodSucceeded))
	hold("null")
	AwaitGone(t, w.home, &corev1.Pod{}, "apps", "slow")

	// A forced deletion leaves an orphan, which must make way for the next pod of its name.
	Create(t, w.home, pod("apps", "reborn", "", "", ""))
	first := Await(t, w.east, "apps", "reborn", settled)
	must.Succeed(t, w.home.Clientset.CoreV1().Pods("apps").Delete(t.Context(), "reborn", *metav1.NewDeleteOptions(0)))
	Create(t, w.home, pod("apps", "reborn", "", "", ""))
	Await(t, w.home, "apps", "reborn", Ready)
	if second := Await(t, w.east, "apps", "reborn", settled); second.UID == first.UID {
		t.Error("the new home pod took over the old one's host pod")
	}
}

func (w *world) vanishing(t *testing.T) {
	Create(t, w.home, pod("apps", "once", "", "restartPolicy: Never", ""))
	Await(t, w.east, "apps", "once", settled)
	must.Succeed(t, w.east.Clientset.CoreV1().Pods("apps").Delete(t.Context(), "once", *metav1.NewDeleteOptions(0)))
	home := Await(t, w.home, "apps", "once", Phase(corev1.PodFailed))
	if !slices.ContainsFunc(home.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }) {
		t.Errorf("a Job could not tell that it was disrupted: %+v", home.Status)
	}
	AwaitEvent(t, w.home, "apps", "once", "LostInHost")
	AwaitGone(t, w.east, &corev1.Pod{}, "apps", "once")

	// A replica that cannot finish ending, as on a node that has died, is replaced all the same.
	w.home.Kubectl(t, "-n", "apps", "create", "deployment", "stuck", "--image=app:1").OK(t)
	replicas := func(n int) (pods []corev1.Pod) {
		lab.Eventually(t, "the replicas", func() error {
			pods = Pods(t, w.east, "apps", "app=stuck")
			return Want(len(pods) == n, "there are %d", len(pods))
		})
		return pods
	}
	stuck := replicas(1)[0].Name
	Await(t, w.east, "apps", stuck, settled)
	w.east.Kubectl(t, "-n", "apps", "patch", "pod", stuck, "-p", `{"metadata":{"finalizers":["example.com/dead-node"]}}`).OK(t)
	w.east.Kubectl(t, "-n", "apps", "delete", "pod", stuck, "--wait=false").OK(t)
	replicas(2)
	w.east.Kubectl(t, "-n", "apps", "patch", "pod", stuck, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).OK(t)
	AwaitGone(t, w.home, &corev1.Pod{}, "apps", stuck)
}

func (w *world) hostScheduling(t *testing.T) {
	for _, node := range []string{"big", "small"} {
		Await(t, w.tenant, "", node, NodeReady)
	}
	Create(t, w.tenant, pod("web", "picky", "", "nodeSelector: {size: small, exclave.dev/host: east}", "")+pod("web", "hopeless", "", "nodeSelector: {size: huge}", ""))
	home, host := Await(t, w.tenant, "web", "picky", Ready), Await(t, w.east, "tenant-web", "picky", settled)
	if home.Spec.NodeName != "small" || host.Spec.NodeName != "small" {
		t.Errorf("it is on %q at home and %q in the host", home.Spec.NodeName, host.Spec.NodeName)
	}
	Await(t, w.tenant, "web", "hopeless", func(p *corev1.Pod) error {
		return Want(p.Spec.NodeName == "" && p.Status.Reason == corev1.PodReasonUnschedulable, "it is on %q: %+v", p.Spec.NodeName, p.Status)
	})
	w.tenant.Kubectl(t, "-n", "web", "delete", "pods", "--all", "--wait=false").OK(t)
	AwaitGone(t, w.east, &corev1.Pod{}, "tenant-web", "hopeless")
	AwaitGone(t, w.tenant, &corev1.Pod{}, "web", "picky")
}
