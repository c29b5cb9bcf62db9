package metrics

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
	"github.com/exclave-dev/exclave/test/must"
)

func TestSeriesLastAsLongAsTheirSubject(t *testing.T) {
	collector, registry := New(func() bool { return true }), prometheus.NewRegistry()
	must.Succeed(t, registry.Register(collector))
	expect := func(when, has, lacks string) {
		t.Helper()
		families, err := registry.Gather()
		must.Succeed(t, err)
		var text strings.Builder
		for _, family := range families {
			_, err := expfmt.MetricFamilyToText(&text, family)
			must.Succeed(t, err)
		}
		if !strings.Contains(text.String(), has) || strings.Contains(text.String(), lacks) {
			t.Errorf("%s, want %s and no %s in:\n%s", when, has, lacks, &text)
		}
	}
	open := func(host string) (*Series, Facts) {
		config := &contract.Link{}
		config.Home.Name, config.Host.Name = "hq", host
		return collector.Open(config, &streams.Streams{Home: &relay.Client{}, Host: &relay.Client{}}), Facts{Config: config, Status: contract.LinkStatus{Ready: true}}
	}
	east, facts := open("east")
	west, withNoNode := open("west")
	expect("before any news", "exclave_agent_leader 1", "exclave_link_")

	facts.Nodes = []*corev1.Node{{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}}
	east.Set(facts)
	west.Set(withNoNode)
	expect("before home is seen", `exclave_link_up{home="hq",host="east"} 1`, "exclave_link_pods")
	expect("with no Ready node", `exclave_link_up{home="hq",host="west"} 0`, "expiry")

	facts.Status.Usage = &contract.LinkUsage{Namespaces: []contract.NamespaceUsage{{Name: "ml"}}}
	east.Set(facts)
	facts.Status.Usage = &contract.LinkUsage{Namespaces: []contract.NamespaceUsage{{Name: "shop"}}}
	expect("with a namespace", `"ml"`, `"shop"`)
	east.Set(facts)
	expect("with another", `"shop"`, `"ml"`)
	east.Close()
	expect("when a link has gone", `"west"`, `"east"`)
}
