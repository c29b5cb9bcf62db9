package cli

import (
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
)

func TestLinksText(t *testing.T) {
	now := time.Now()
	use := func(name corev1.ResourceName, requested, quota int64) status.Resource {
		return status.Resource{Name: name, Requested: *resource.NewQuantity(requested, resource.DecimalSI), Quota: resource.NewQuantity(quota, resource.DecimalSI)}
	}
	usage := func(running int, pods ...contract.PodReport) *contract.LinkUsage {
		u := &contract.LinkUsage{Usage: contract.Usage{Pods: contract.PodCounts{Running: running, Waiting: 2 * (len(pods) - 1), Unplaced: 2}}, Waiting: pods}
		for _, pod := range pods {
			u.Pods.Reasons = append(u.Pods.Reasons, contract.ReasonCount{State: pod.State, Reason: pod.Reason, Pods: 2})
		}
		return u
	}
	unplaced := contract.PodReport{Namespace: "ml", Name: "big", State: contract.PodUnplaced, Reason: "NoRoom", Message: "no host has room", Advice: "ask for less"}
	links := func() []status.Link {
		return []status.Link{
			{
				Home: "hq", Host: "east", State: fleet.Draining, Ready: true, Nodes: 1, ReadyNodes: 1,
				Resources: []status.Resource{use("cpu", 10, 40), use("gpu.example/big", 0, 0), {Name: "memory"}, use("nvidia.com/gpu", 7, 8)},
				Expires:   contract.Expiry{HomeCredential: now.Add(9000 * time.Hour), Certificate: now.Add(30*24*time.Hour + time.Hour)},
				Usage: usage(12, unplaced,
					contract.PodReport{Namespace: "ml", Name: "fit", State: contract.PodWaiting, Reason: "OverQuota", Message: "too \x1b[2Jmuch", Advice: "raise the quota"},
					contract.PodReport{Namespace: "ml", Name: "new", State: contract.PodWaiting, Reason: "Starting", Since: now}),
			},
			{
				Home: "hq", Host: "west", State: fleet.Active, Nodes: 1, Message: "cannot reach west", AsOf: now.Add(-20 * time.Minute),
				Expires: contract.Expiry{HostCredential: now.Add(-time.Hour)}, Usage: usage(3, unplaced),
			},
			{Home: "hq", Host: "older", State: fleet.Active, Ready: true, Nodes: 2, ReadyNodes: 2},
		}
	}
	var out strings.Builder
	printed := links()
	printStatus(&out, status.Fleet{Links: printed})
	expectText(t, out.String()[strings.Index(out.String(), "HOME"):], `
HOME  HOST   READY  NODES  STATE     RUNNING  WAITING  QUOTA               EXPIRES  SINCE  WHY
hq    east   True   1/1    Draining  12       6        nvidia.com/gpu 7/8  30d      -
hq    west   False  0/1    Active    3        2        -                   expired  -      cannot reach west
hq    older  True   2/2    Active    -        -        -                   -        -

hq: 2 pods with no host (NoRoom): ml/big: no host has room; ask for less
hq to east: 2 pods waiting (OverQuota): ml/fit: too \x1b[2Jmuch; raise the quota
hq to west: its pods are shown as they were 20m ago
`)
	if !reflect.DeepEqual(printed, links()) {
		t.Error("printing changed the status, so --watch would print it again and again")
	}
}
