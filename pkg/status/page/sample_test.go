package page

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/status"
)

const (
	newRevision = "main@sha1:4f2a9c1e77d0b3a65c1e77d0b3a65c1e77d0b3a6"
	oldRevision = "main@sha1:b81d03c577d0b3a65c1e77d0b3a65c1e77d0b3a6"
)

// sample is a made-up model. It gives the same details for every App, and for every link.
type sample struct {
	status.Fleet
	objects  status.Objects
	history  []status.Release
	workload status.Workload
}

func (s *sample) Snapshot() (*status.Fleet, <-chan struct{}) { return &s.Fleet, nil }

func (s *sample) History(_, app string) []status.Release {
	if app == fleet.ManifestsApp {
		return []status.Release{releaseOf(oldRevision, state.Ready, 9*time.Hour)}
	}
	return s.history
}

func (s *sample) Objects(context.Context, string, string) (status.Objects, error) {
	return s.objects, nil
}

func (s *sample) Workload(context.Context, string, string) (status.Workload, error) {
	return s.workload, nil
}

func (s *sample) matrix() *matrix { return new(matrixCache).current(s) }

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

func releaseOf(revision string, outcome state.Reason, since time.Duration) status.Release {
	return status.Release{Release: state.Release{AppVersion: state.AppVersion{Content: revision, Revision: revision}, Outcome: outcome, At: ago(since)}}
}

// wellSample has read the newest commit everywhere, and that changed no App. Each wave is its clusters' names.
func wellSample(apps []string, waves ...[]string) *sample {
	s := &sample{Fleet: status.Fleet{Name: "acme", Source: "https://git.example.com/acme/fleet", Revision: newRevision, ValidRevision: newRevision}}
	well := state.Status{Reason: state.Ready, Since: ago(9 * time.Hour)}
	for wave, names := range waves {
		for _, name := range names {
			c := status.Cluster{
				Name: name, Wave: wave, Revision: newRevision, Judged: newRevision, Holder: "exclave-7d9c5b-x2k4q", Delivery: fleet.Push, State: fleet.Active,
				Labels: map[string]string{"region": strings.Split(name, "-")[0]}, Status: well, Manifests: well,
			}
			for _, app := range slices.Sorted(slices.Values(apps)) {
				c.Apps = append(c.Apps, status.App{Name: app, Namespace: app, Revision: oldRevision, Status: well})
			}
			s.Clusters = append(s.Clusters, c)
		}
	}
	slices.SortFunc(s.Clusters, func(a, b status.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// set gives an App a reason in some clusters. Unless it waits, it has the newest content.
func (s *sample) set(app string, reason state.Reason, message string, clusters ...string) {
	for _, name := range clusters {
		c := s.Cluster(name)
		a := c.App(app)
		a.Reason, a.Message, a.Since = reason, message, ago(4*time.Minute)
		if reason != state.Waiting && reason != state.Suspended {
			a.Revision = newRevision
		}
		c.Status = status.Overall(c.Manifests, c.Apps, nil)
	}
}

func (s *sample) lose(clusters ...string) {
	for _, name := range clusters {
		c := s.Cluster(name)
		c.Manifests = state.Status{Reason: state.Unreachable, Message: "https://" + name + ".example.com:6443 does not answer"}
		c.Status, c.LastSeen = c.Manifests, ago(12*time.Minute)
	}
}

// lend adds links that are Ready, each with a quota of 64 CPUs, and one CPU to a pod.
func (s *sample) lend(home string, pods int, hosts ...string) {
	for _, host := range hosts {
		offered := corev1.ResourceList{"cpu": resource.MustParse("64"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("220")}
		requested := corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(pods)), "memory": resource.MustParse(fmt.Sprint(pods*1500, "Mi"))}
		usage := contract.Usage{Pods: contract.PodCounts{Running: pods}, Requested: requested}
		s.Links = append(s.Links, status.Link{
			Home: home, Host: host, Peering: "capacity", State: fleet.Active, Ready: true, Since: ago(50 * time.Hour), Nodes: 1, ReadyNodes: 1,
			VirtualNodes: []status.VirtualNode{{Name: "exclave-" + host, Ready: true, Allocatable: offered}},
			Usage:        &contract.LinkUsage{Usage: usage, Namespaces: []contract.NamespaceUsage{{Name: "training", Usage: usage}}},
			Resources: []status.Resource{
				{Name: "cpu", Requested: requested["cpu"], Quota: new(offered["cpu"]), Capacity: new(offered["cpu"])},
				{Name: "memory", Requested: requested["memory"], Capacity: new(offered["memory"])},
				{Name: "pods", Requested: requested["cpu"], Capacity: new(offered["pods"])},
			},
			Expires: contract.Expiry{HostCredential: ago(-40 * 24 * time.Hour), Certificate: ago(-300 * 24 * time.Hour)},
		})
	}
	slices.SortFunc(s.Links, func(a, b status.Link) int { return cmp.Or(cmp.Compare(a.Home, b.Home), cmp.Compare(a.Host, b.Host)) })
}

func (s *sample) link(home, host string) *status.Link {
	return &s.Links[slices.IndexFunc(s.Links, func(l status.Link) bool { return l.Home == home && l.Host == host })]
}

func (s *sample) cut(home string, hosts ...string) {
	for _, host := range hosts {
		l := s.link(home, host)
		l.Ready, l.ReadyNodes, l.Message, l.Since, l.AsOf = false, 0, "its agent cannot reach the host", ago(12*time.Minute), ago(12*time.Minute)
	}
}

func numbered(prefix string, from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, fmt.Sprintf("%s-%03d", prefix, i))
	}
	return names
}

// troubledSample is a small fleet that has something for each part of each view.
func troubledSample() *sample {
	s := wellSample([]string{"cert-manager", "checkout", "ingress", "monitoring", "shop"}, []string{"staging"}, []string{"eu-west", "hq"}, []string{"ap-south", "us-east", "us-west"})
	s.set("shop", state.Ready, "", "staging", "hq")
	s.set("shop", state.Progressing, "waiting for Deployment shop/web: 1 of 3 replicas are ready", "eu-west")
	s.set("shop", state.Waiting, "main@sha1:4f2a9c1e waits for wave 1: in eu-west it is not Ready", "us-east", "us-west")
	s.set("checkout", state.Unhealthy, `Deployment checkout/api: pod api-5d8f: ImagePullBackOff: image "checkout:2.4.1" was not found`, "staging")
	s.set("checkout", state.Waiting, "main@sha1:4f2a9c1e waits for wave 0: in staging it is Unhealthy", "eu-west", "hq", "us-east", "us-west")
	s.set("monitoring", state.Suspended, "nothing is written while `suspend` is true", "us-west")
	s.lose("ap-south")
	s.Cluster("hq").App("ingress").Drifted = state.Abridge([]object.Finding{{Object: "ConfigMap checkout/settings", Detail: "data.currency"}})
	s.Cluster("hq").Manifests.Held = state.Abridge([]object.Finding{{Object: "Namespace legacy", Detail: "a Namespace may hold data"}})
	s.Cluster("staging").App("checkout").DependsOn = []string{"cert-manager", "ingress"}
	s.Cluster("staging").App("shop").DependsOn = []string{"checkout"}

	s.history = []status.Release{releaseOf(newRevision, state.Unhealthy, 4*time.Minute), releaseOf(oldRevision, state.Ready, 9*time.Hour)}
	s.history[0].Message = "Deployment checkout/api: ImagePullBackOff"
	s.objects.Items = []status.Object{
		{Ref: object.Ref{Kind: "ConfigMap", Namespace: "checkout", Name: "settings"}, Health: status.ObjectHealthy, Drifted: true, ChangedBy: "kubectl-edit",
			Fields: []object.FieldChange{{Path: "data.currency", From: json.RawMessage(`"USD"`), To: json.RawMessage(`"EUR"`)}, {Path: "data.debug", From: json.RawMessage(`"true"`)}}},
		{Ref: object.Ref{Kind: "Namespace", Name: "checkout"}, Health: status.ObjectHealthy},
		{Ref: object.Ref{Kind: "Deployment", Namespace: "checkout", Name: "api"}, Health: status.ObjectFailed, Message: "pod api-5d8f: ImagePullBackOff"},
	}

	s.lend("hq", 62, "us-east")
	s.lend("hq", 21, "eu-west", "ap-south")
	s.lend("staging", 3, "eu-west", "us-west")
	s.cut("hq", "ap-south")
	s.link("staging", "us-west").State = fleet.Draining
	stuck := contract.PodReport{
		Namespace: "training", Name: "resnet-0", State: contract.PodWaiting, Since: ago(7 * time.Minute), Node: "exclave-us-east",
		Reason: "QuotaExceeded", Message: "it asks for 8 CPUs, and 62 of the quota's 64 are in use", Advice: "ask for less, or raise the Peering's quota",
	}
	usage := s.link("hq", "us-east").Usage
	usage.Waiting, usage.Pods.Waiting, usage.Pods.Reasons = []contract.PodReport{stuck}, 6, []contract.ReasonCount{{Reason: stuck.Reason, Pods: 6}}
	for i := range 6 {
		stuck.Name = fmt.Sprint("resnet-", i)
		runs := contract.PodReport{Namespace: "training", Name: fmt.Sprint("bert-", i), State: contract.PodRunning, Since: ago(time.Hour), Node: stuck.Node, HostNode: "ip-10-0-4-17"}
		s.workload.Pods = append(s.workload.Pods, status.Pod{PodReport: stuck}, status.Pod{PodReport: runs})
	}
	return s
}

// hugeSample has 500 clusters with 200 Apps each, and 499 links.
func hugeSample() *sample {
	waves := [][]string{append(numbered("edge", 0, 4), "hq"), numbered("edge", 4, 49), numbered("edge", 49, 199), numbered("edge", 199, 499)}
	s := wellSample(numbered("app", 0, 200), waves...)
	s.set("app-117", state.Ready, "", slices.Concat(waves[0], waves[1], waves[2][:80])...)
	s.set("app-117", state.Progressing, "waiting for Deployment web", waves[2][80:]...)
	s.set("app-117", state.Waiting, "it waits for wave 2", waves[3]...)
	s.set("app-042", state.Unhealthy, "Deployment api: CrashLoopBackOff", numbered("edge", 100, 160)...)
	for _, app := range numbered("app", 150, 180) {
		s.set(app, state.ApplyFailed, "the webhook policy.example.com does not answer", "edge-007")
	}
	s.lose(numbered("edge", 300, 317)...)
	s.lend("hq", 12, numbered("edge", 0, 400)...)
	s.lend("edge-000", 2, numbered("edge", 400, 499)...)
	s.cut("hq", numbered("edge", 300, 317)...)
	for _, name := range numbered("pod", 0, 5000) {
		s.objects.Items = append(s.objects.Items, status.Object{Ref: object.Ref{Kind: "ConfigMap", Name: name}, Health: status.ObjectHealthy})
		s.workload.Pods = append(s.workload.Pods, status.Pod{PodReport: contract.PodReport{Namespace: "training", Name: name, State: contract.PodWaiting, Reason: "Starting"}})
	}
	return s
}
