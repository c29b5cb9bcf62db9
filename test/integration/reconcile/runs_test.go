package reconcile_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/lab"
)

func job(image, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: NS},
 spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: %q}]}}, %s}}`, image, spec)
}

// pendingPod waits for a pod of an image.
func (s *scene) pendingPod(image string) (name string) {
	s.Helper()
	s.eventually("a pod of "+image, func() error {
		name = s.kubectl("get", "pods", "--field-selector=status.phase=Pending", "-o", `jsonpath={.items[?(@.spec.containers[0].image=="`+image+`")].metadata.name}`)
		if name == "" {
			return errors.New("there is none")
		}
		return nil
	})
	return name
}

// endPod stands in for a kubelet.
func (s *scene) endPod(image, phase string) {
	s.Helper()
	s.kubectl("patch", "pod", s.pendingPod(image), "--subresource=status", "-p", `{"status":{"phase":"`+phase+`"}}`)
}

func (s *scene) creations(resource string, since time.Time) int {
	return len(s.userWrites(s.a.Audit(s, since).By(lab.ExclaveUser)).To(resource).Where(func(r lab.Request) bool { return r.Code == http.StatusCreated }))
}

func jobWithTTL(s *scene) {
	const ttl = "ttlSecondsAfterFinished: 0"
	began := time.Now()
	revision := s.deploy("", job("migrate:1", ttl))
	reconciler := s.reconcile()
	s.awaitField("job/migrate", "{.spec.ttlSecondsAfterFinished}", "0")
	s.awaitState(s.a, "waits for the Job", func(state stored) bool { return strings.Contains(state.Status.Message, "has not finished") })
	s.endPod("migrate:1", "Succeeded")
	s.awaitGone("job/migrate")
	s.awaitReady(revision, s.a)
	s.exclave("diff").OK(s)
	s.awaitReady(s.deploy("drift: {ignore: [{paths: [/spec/suspend]}]}", job("migrate:1", ttl)), s.a)
	s.must(equal(s.creations("jobs", began), 1))

	// It fails and expires with nobody watching.
	revision = s.deploy("", job("migrate:2", ttl))
	s.awaitField("job/migrate", "{.spec.ttlSecondsAfterFinished}", "0")
	reconciler.Signal(syscall.SIGKILL)
	s.endPod("migrate:2", "Failed")
	s.awaitGone("job/migrate")
	s.reconcile()
	s.awaitReason(s.a, revision, "Unhealthy")
	s.awaitStatus("Job ttl/migrate: it failed")
	s.must(equal(s.creations("jobs", began), 2))
}

func changedJob(s *scene) {
	revision := s.deploy("", job("migrate:1", ""))
	s.reconcile()
	s.endPod("migrate:1", "Succeeded")
	s.awaitReady(revision, s.a)
	first := s.field("job/migrate", "{.metadata.uid}")

	// A manifest that could not be created must not cost the Job that is there.
	s.awaitReason(s.a, s.deploy("", job("", "")), "ApplyFailed")
	s.expectField("job/migrate", "{.metadata.uid}", first)

	s.deploy("", job("migrate:2", ""))
	running := s.pendingPod("migrate:2")
	// With no kubelet, a bound pod stays once it is deleted. An unbound one would be failed by the pod garbage collector.
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: running}, Target: corev1.ObjectReference{Name: "absent"}}
	s.must(s.a.Clientset.CoreV1().Pods(s.name).Bind(s.Context(), binding, metav1.CreateOptions{}))
	revision = s.deploy("", job("migrate:3", ""))
	s.awaitStatus("still has the pod " + running)
	s.a.Delete(s, s.name, "pod", running, "--force", "--ignore-not-found")
	s.endPod("migrate:3", "Failed")
	s.awaitReason(s.a, revision, "Unhealthy")
}

func podRunsOnce(s *scene) {
	pod := func(image string) string {
		return core("Pod", "once", "", "spec: {restartPolicy: Never, containers: [{name: c, image: '"+image+"'}]}")
	}
	began := time.Now()
	s.deploy("", pod("once:1"))
	s.exclave("apply", "--wait=false").OK(s)
	s.endPod("once:1", "Succeeded")
	s.exclave("apply").OK(s)

	s.deploy("", pod("once:2"))
	s.exclave("apply", "--wait=false").OK(s)
	s.endPod("once:2", "Succeeded")
	s.a.Delete(s, s.name, "pod", "once")
	s.exclave("apply").OK(s)
	s.must(equal(s.creations("pods", began), 2))

	// The server accepts any change to a custom run, and its controller would not start it again.
	for _, entrypoint := range []string{"first", "second"} {
		s.deploy("", strings.ReplaceAll(definition("workflows", "Workflow"), "example.com", "argoproj.io"),
			"{apiVersion: argoproj.io/v1, kind: Workflow, metadata: {name: once, namespace: NS}, spec: {entrypoint: "+entrypoint+"}}")
		s.exclave("apply", "--wait=false").OK(s)
		s.expectField("workflow/once", "{.spec.entrypoint}{.status.phase}", entrypoint)
		s.kubectl("patch", "workflow/once", "--type=merge", "--field-manager=argo", "-p", `{"status":{"phase":"Succeeded"}}`)
	}
	s.exclave("apply").OK(s)
}

func healthIsTrue(s *scene) {
	base := []string{
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}",
		core("PersistentVolumeClaim", "backups", "", "spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		definition("caches", "Cache"), "{apiVersion: example.com/v1, kind: Cache, metadata: {name: main, namespace: NS}}",
	}
	revision := s.deploy("", base...)
	s.reconcile()
	s.awaitReady(revision, s.a)

	s.kubectl("patch", "cache", "main", "--type=merge", "--field-manager=operator", "-p", `{"status":{"phase":"Failed","message":"no disk"}}`)
	s.awaitStatus("Unhealthy", "Cache health/main: its status says Failed: no disk")
	s.kubectl("patch", "cache", "main", "--type=merge", "--field-manager=operator", "-p", `{"status":{"phase":"Running"}}`)

	s.deploy("", append(base, workload("web", "", "containers: [{name: c, image: 'crash:1'}]"))...)
	s.kubectl("patch", "pod", s.pendingPod("crash:1"), "--subresource=status", "-p",
		`{"status":{"phase":"Running","containerStatuses":[{"name":"c","image":"crash:1","imageID":"","ready":false,"restartCount":3,`+
			`"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"exitCode":2,"reason":"Error"}}}]}}`)
	s.awaitStatus("Deployment health/web: pod web-", "CrashLoopBackOff: it exits with code 2")
}
