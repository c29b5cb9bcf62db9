package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// link returns what `exclave status` says of a link.
func (w *world) link(t *testing.T, home, host string) status.Link {
	t.Helper()
	var fleet status.Fleet
	must.Succeed(t, json.Unmarshal([]byte(w.Exclave(t, "status", w.dir, "--cluster", home, "-o", "json").Stdout), &fleet))
	at := slices.IndexFunc(fleet.Links, func(l status.Link) bool { return l.Home == home && l.Host == host })
	if at < 0 {
		t.Fatalf("status has no link from %s to %s: %+v", home, host, fleet)
	}
	return fleet.Links[at]
}

// awaitSeries waits until the lines of the agent's metrics that match a pattern are the wanted ones, less the labels home and host.
func (w *world) awaitSeries(t *testing.T, pattern string, want ...string) {
	t.Helper()
	lab.Eventually(t, "the series of "+pattern, func() error {
		response, err := http.Get("http://" + w.metrics + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		text := regexp.MustCompile(`(home="home"|host="east"),?`).ReplaceAllString(string(body), "")
		got := regexp.MustCompile(`(?m)^`+pattern).FindAllString(strings.ReplaceAll(text, ",}", "}"), -1)
		return Want(slices.Equal(got, want), "the answer is %s: %s", response.Status, cmp.Diff(want, got))
	})
}

// figures has a pod that runs, and one that waits at each place where a pod can.
func (w *world) figures(t *testing.T) {
	const pinned, small = "nodeName: " + eastNode, "resources: {requests: {cpu: 250m}}"
	began := time.Now()
	Create(t, w.home, pod("figures", "runs", "annotations: {exclave.dev/host-node: copied}", "", small)+
		pod("figures", "no-image", "", "", small)+
		pod("figures", "greedy", "", pinned, "resources: {requests: {cpu: 13}}")+
		pod("figures", "nowhere", "", "nodeSelector: {disk: none}", "")+
		pod("figures", "gated", "", "schedulingGates: [{name: example.com/queue}]", "")+
		pod("figures", "stays", "labels: {stay: home}", "nodeSelector: {disk: none}", ""))

	home, host := Await(t, w.home, "figures", "runs", Ready), Await(t, w.east, "figures", "runs", settled)
	if home.Annotations[contract.HostAnnotation] != "east" || home.Annotations[contract.HostNodeAnnotation] != host.Spec.NodeName {
		t.Errorf("it runs on %s, and its annotations at home are %v", host.Spec.NodeName, home.Annotations)
	}
	Await(t, w.east, "figures", "no-image", settled)
	report(t, w.east, "figures", "no-image", func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}}
	})
	Await(t, w.home, "figures", "no-image", func(p *corev1.Pod) error {
		got := status.PodOf(p)
		return Want(got.Reason == "ImagePullBackOff" && strings.Contains(got.Advice, "imagePullSecret"), "it is %+v", got)
	})

	w.awaitSeries(t, `exclave_link_(?:pods_running|pods_waiting|requested)\{home_namespace="figures".*`,
		`exclave_link_pods_running{home_namespace="figures"} 2`,
		`exclave_link_pods_waiting{home_namespace="figures",reason="OverQuota"} 1`,
		`exclave_link_requested{home_namespace="figures",resource="cpu"} 0.5`,
		`exclave_link_requested{home_namespace="figures",resource="pods"} 2`)
	w.awaitSeries(t, `exclave_link_pods_unplaced\{home_namespace="figures".*`,
		`exclave_link_pods_unplaced{home_namespace="figures",reason="SchedulingGated"} 1`,
		`exclave_link_pods_unplaced{home_namespace="figures",reason="Unschedulable"} 1`)
	w.awaitSeries(t, `exclave_(?:agent_leader|link_up|link_info|link_quota|link_capacity\{resource="cpu"\}).*`,
		`exclave_agent_leader 1`, `exclave_link_capacity{resource="cpu"} 12`, `exclave_link_info{peering="main",state="Active"} 1`,
		`exclave_link_quota{resource="cpu"} 12`, `exclave_link_quota{resource="example.com/fpga"} 2`, `exclave_link_up{} 1`)
	w.awaitSeries(t, `exclave_link_pod_start_delay_seconds_count\{\} 0$`)
	w.awaitSeries(t, `controller_runtime_max_concurrent_reconciles\{controller="pods"\}`, `controller_runtime_max_concurrent_reconciles{controller="pods"}`)
	w.awaitSeries(t, `controller_runtime_active_workers\{controller="pods"\} -?`, `controller_runtime_active_workers{controller="pods"} `)

	Await(t, w.home, contract.Namespace, "exclave-status-home-to-east", says("link.json", `{"name":"figures","pods":{"running":2,"waiting":1,"unplaced":2,`))
	link := w.link(t, "home", "east")
	if link.State != "Active" || !link.AsOf.IsZero() || len(link.VirtualNodes) != 1 || link.Usage == nil {
		t.Fatalf("status says %+v", link)
	}
	if !slices.ContainsFunc(link.Usage.Waiting, func(p contract.PodReport) bool {
		return p.Name == "gated" && strings.Contains(p.Message, "example.com/queue")
	}) {
		t.Errorf("it does not name the gate: %+v", link.Usage.Waiting)
	}
	if cpu := link.Resources[0]; cpu.Name != "cpu" || cpu.Requested.MilliValue() < 500 || fmt.Sprint(cpu.Quota, cpu.Capacity) != "12 12" {
		t.Errorf("its resources are %+v", link.Resources)
	}
	for _, expires := range []time.Time{link.Expires.HomeCredential, link.Expires.HostCredential} {
		if left := time.Until(expires); left < contract.CredentialLifetime-time.Hour || left > contract.CredentialLifetime {
			t.Errorf("a token has %s left: %+v", left, link.Expires)
		}
	}
	if time.Since(link.Expires.HomeCredentialIssued) > time.Hour || time.Since(link.Expires.HostCredentialIssued) > time.Hour {
		t.Errorf("its tokens are not new: %+v", link.Expires)
	}

	// One write says that the pod was made, and one that it runs. The host gets the pod, and its release.
	about := func(r lab.Request) bool {
		return r.Namespace == "figures" && r.Name == "runs" && r.Resource == "pods" && r.Code < 300
	}
	atHome, inHost := w.home.Audit(t, began).By(linkUser).Writes().Where(about), w.east.Audit(t, began).By(linkUser).Writes().Where(about)
	if len(atHome) > 2 || len(inHost) > 2 {
		t.Errorf("its annotations cost requests:\n%s\n%s", atHome, inHost)
	}

	w.home.Kubectl(t, "-n", "figures", "delete", "pods", "--all", "--wait=false").OK(t)
	w.awaitSeries(t, `exclave_.*"figures".*`, `exclave_link_pods_running{home_namespace="figures"} 0`)
}

// showsTheCut is given a pod that ran before the host was cut off.
func (w *world) showsTheCut(t *testing.T, running *corev1.Pod) {
	w.awaitSeries(t, `exclave_link_up.*`, `exclave_link_up{} 0`)
	link := w.link(t, "home", "east")
	if link.Ready || link.AsOf.Before(running.CreationTimestamp.Time) || link.Usage == nil || link.Usage.Pods.Running == 0 {
		t.Errorf("status says %+v", link)
	}
}
