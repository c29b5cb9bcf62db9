package agent_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

func (w *world) workloads(t *testing.T) {
	const (
		volumes = `volumes: [{name: secret, secret: {secretName: password}}, {name: config, configMap: {name: settings}}, {name: scratch, emptyDir: {}},
  {name: self, downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}, {path: uid, fieldRef: {fieldPath: metadata.uid}}]}}]`
		mounts = `volumeMounts: [{name: secret, mountPath: /secret}, {name: config, mountPath: /config}, {name: scratch, mountPath: /scratch}, {name: self, mountPath: /self}]`
		env    = `env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]`
	)
	Create(t, w.home, `---
{apiVersion: v1, kind: Secret, metadata: {namespace: apps, name: password}, stringData: {value: sesame}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: apps, name: settings}, data: {value: blue}}
`+job("apps", "reads", fmt.Sprintf("%s, initContainers: [%s, %s], containers: [%s]", volumes,
		container("sidecar", forEver, "restartPolicy: Always"),
		container("init", "echo $NAMESPACE > /scratch/init", mounts+", "+env),
		container("main", "echo -n $(cat /secret/value) $(cat /config/value) $(cat /scratch/init) $(cat /self/namespace) $(cat /self/uid) $NODE $(hostname) > /dev/termination-log", mounts+", "+env)))+
		job("apps", "fails", "containers: ["+container("main", "exit 42", "")+"]")+
		workload("Deployment", "apps", "web", 1, volumes+", containers: ["+container("main", "test -s /secret/value -a -s /config/value; "+forEver, mounts)+"]")+
		workload("StatefulSet", "apps", "db", 2, "containers: ["+container("main", forEver, "")+"]"))

	Await(t, w.home, "apps", "reads", succeeded)
	pod := Pods(t, w.home, "apps", "job-name=reads")[0]
	want := fmt.Sprintf("sesame blue apps apps %s exclave-west %s", pod.UID, pod.Name)
	if got := pod.Status.ContainerStatuses[0].State.Terminated.Message; got != want {
		t.Errorf("the pod saw %q, and not %q", got, want)
	}
	Await(t, w.west, "home-apps", pod.Name, Phase(corev1.PodSucceeded))
	AwaitEvent(t, w.home, "apps", pod.Name, "Started")

	Await(t, w.home, "apps", "fails", func(job *batchv1.Job) error { return Want(job.Status.Failed == 1, "its status is %+v", job.Status) })
	if code := Pods(t, w.home, "apps", "job-name=fails")[0].Status.ContainerStatuses[0].State.Terminated.ExitCode; code != 42 {
		t.Errorf("at home the exit code is %d", code)
	}

	Await(t, w.home, "apps", "web", available)
	Await(t, w.home, "apps", "db", func(set *appsv1.StatefulSet) error {
		return Want(set.Status.ReadyReplicas == 2, "its status is %+v", set.Status)
	})
	first := Await(t, w.home, "apps", "db-0", Ready)
	w.home.Delete(t, "apps", "pod", "db-0")
	if second := Await(t, w.home, "apps", "db-0", Ready); second.UID == first.UID {
		t.Error("db-0 was not made again")
	}

	w.home.Delete(t, "apps", "jobs,deployments,statefulsets", "--all")
	awaitNothingLeft(t, w.west, "home-apps")
}

func cronJob() string {
	return "{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: steady, name: minutely}, spec: {schedule: '* * * * *', jobTemplate: {spec: {template:" +
		" {metadata: {labels: {app: minutely}}, spec: {restartPolicy: Never, containers: [" + container("main", "true", "") + "]}}}}}}"
}

func (w *world) cron(t *testing.T) {
	Await(t, w.home, "steady", "minutely", func(cron *batchv1.CronJob) error {
		return Want(cron.Status.LastSuccessfulTime != nil, "its status is %+v", cron.Status)
	})
	if !slices.ContainsFunc(Pods(t, w.west, "home-steady", "app=minutely"), func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }) {
		t.Error("none of its pods has succeeded in west")
	}
}

func awaitNothingLeft(t *testing.T, host *lab.Cluster, namespace string) {
	t.Helper()
	lab.Eventually(t, "the link's objects to leave "+host.Name, func() error {
		left := host.Kubectl(t, "-n", namespace, "get", "pods,podtemplates,secrets,configmaps,serviceaccounts", "-l", "exclave.dev/link,!exclave.dev/fleet", "-o", "name").OK(t)
		return Want(left == "", "it has:\n%s", left)
	})
}
