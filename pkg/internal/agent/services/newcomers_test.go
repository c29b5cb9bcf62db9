package services

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/exclave-dev/exclave/internal/must"
	"github.com/exclave-dev/exclave/pkg/internal/relay"
)

func webService(t *testing.T) *corev1.Service {
	return must.Parse[corev1.Service](t, `{metadata: {namespace: shop, name: web},
  spec: {selector: {app: web}, ipFamilies: [IPv4], ports: [{name: web, protocol: TCP, targetPort: 8080}]}}`)
}

// webSlices lists the pods that the endpoints name, as home's endpoint controller would.
func webSlices(t *testing.T, endpoints ...string) []*discoveryv1.EndpointSlice {
	return []*discoveryv1.EndpointSlice{must.Parse[discoveryv1.EndpointSlice](t,
		"{addressType: IPv4, ports: [{name: web, protocol: TCP, port: 8080}], endpoints: ["+strings.Join(endpoints, ", ")+"]}")}
}

func listing(uid, conditions string) string {
	return fmt.Sprintf("{addresses: [192.0.2.1], targetRef: {uid: %s}, conditions: {%s}}", uid, conditions)
}

func readyMember(t *testing.T, uid, app string) member {
	pod := must.Parse[corev1.Pod](t, fmt.Sprintf(`{metadata: {namespace: shop, name: %s, uid: %[1]s, labels: {app: %s}},
  spec: {nodeName: one}, status: {conditions: [{type: Ready, status: 'True'}]}}`, uid, app))
	return newMember(pod, pod)
}

func TestANewcomerIsAddedOnlyWhereNoCallIsLost(t *testing.T) {
	old := listing("old", "ready: true")
	for _, c := range []struct {
		name, app string
		listed    []string
		affinity  corev1.ServiceAffinity
		want      string
	}{
		{"home has not listed it", "web", []string{old}, "", "new early, old"},
		{"home lists it as starting", "web", []string{old, listing("new", "ready: false")}, "", "new early, old"},
		{"home lists it as ready", "web", []string{old, listing("new", "ready: true")}, "", "new, old"},
		{"home knows that it is ending", "web", []string{old, listing("new", "ready: false, terminating: true")}, "", "new, old"},
		{"it is another Service's", "db", []string{old}, "", "old"},
		{"it is the first", "web", nil, "", ""},
		{"the others are not ready", "web", []string{listing("old", "ready: false")}, "", "old"},
		{"clients keep to one pod", "web", []string{old}, corev1.ServiceAffinityClientIP, "old"},
	} {
		service := webService(t)
		service.Spec.SessionAffinity = c.affinity
		all := withNewcomers(service, endpointsIn(service, webSlices(t, c.listed...)), []member{readyMember(t, "new", c.app)})
		var got []string
		for _, e := range all {
			if !e.early {
				got = append(got, e.id)
				continue
			}
			got = append(got, e.id+" early")
			if to, found := pick(all, e.id, "web"); !e.ready || !found || to.Address == "" {
				t.Errorf("%s: a call to %+v goes to %+v", c.name, e, to)
			}
		}
		if slices.Sort(got); strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestANewcomerCostsNoSecondWrite(t *testing.T) {
	service, mouth := webService(t), relay.Pod{Name: "relay-0", IP: "192.0.2.7"}
	early := withNewcomers(service, endpointsIn(service, webSlices(t, listing("old", "ready: true"))), []member{readyMember(t, "new", "web")})[1]
	early.pod = nil
	listed := endpointsIn(service, webSlices(t, listing("new", "ready: true")))[0]
	if before, after := tunnelSlice("a-to-b", service, mouth, early), tunnelSlice("a-to-b", service, mouth, listed); before.Name != after.Name || !sameSlice(before, after) {
		t.Errorf("its slice is first\n%v\nand then\n%v", before, after)
	}
}

func TestNewcomersAreSoonForgotten(t *testing.T) {
	var n newcomers
	start := time.Now()
	n.add(readyMember(t, "stays", "web"), start)
	n.add(readyMember(t, "fails", "web"), start)
	n.remove("fails")
	if got := n.in("shop", start.Add(listingTime)); len(got) != 1 || len(n.in("other", start)) != 0 {
		t.Errorf("got %+v", got)
	}
	if got := n.in("shop", start.Add(2*listingTime)); len(got) != 0 {
		t.Errorf("later it still has %+v", got)
	}
}
