// Package alerts_test holds the manual's alert rules to promtool, and to what the collectors export. It needs no cluster.
package alerts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	agentmetrics "github.com/exclave-dev/exclave/pkg/agent/metrics"
	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/decide"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/relay"
	reconcilermetrics "github.com/exclave-dev/exclave/pkg/status/metrics"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/page"
)

const rulesFile, casesFile = "docs/alerts.yaml", "testdata/cases.yaml"

type rule struct{ Alert, Expr string }

func rules(t *testing.T) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	must.Succeed(t, yaml.Unmarshal([]byte(page.Read(t, rulesFile)), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("there are no rules")
	}
	return all
}

// exported is a scrape of both collectors, with facts that give every metric a series.
func exported(t *testing.T) string {
	now, one := time.Now(), corev1.ResourceList{"cpu": resource.MustParse("1")}
	reconciler := reconcilermetrics.New()
	reconciler.Statuses = func() (decide.Poll, map[string]reconcile.ClusterStatus) {
		var cluster reconcile.ClusterStatus
		cluster.Apps = []state.App{{Name: "web"}}
		return decide.Poll{Began: now}, map[string]reconcile.ClusterStatus{"hq": cluster}
	}
	reconciler.Count("hq", []apply.Change{{App: "web", Action: apply.Created}})

	config := &contract.Link{Quota: one, Offloads: []contract.Offload{{Namespace: "ml"}}}
	config.Home.Name, config.Host.Name, config.Host.State = "hq", "east", contract.Lost
	nodes := []*corev1.Node{{Status: corev1.NodeStatus{Allocatable: one}}}
	nodes[0].Name = "exclave-east"
	tally := report.Tally{Scope: report.ScopeOf(config, nodes), Claims: map[string]corev1.ResourceList{"ml": one}}
	for _, node := range []string{"", "exclave-east"} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Tolerations: []corev1.Toleration{{Key: contract.VirtualTaint}}}}
		pod.Namespace, pod.CreationTimestamp.Time = "ml", now
		tally.Pods = append(tally.Pods, new(report.PodOf(pod)))
	}
	agent := agentmetrics.New(func() bool { return true })
	agent.Open(config, &streams.Streams{Home: &relay.Client{}, Host: &relay.Client{}}).Set(agentmetrics.Facts{
		Config: config, Nodes: nodes, Status: contract.LinkStatus{Usage: report.Count(tally), Expires: contract.Expiry{HomeCredential: now, Certificate: now}},
	})

	registry := prometheus.NewRegistry()
	registry.MustRegister(reconciler, agent)
	families, err := registry.Gather()
	must.Succeed(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		must.Succeed(t, err)
	}
	return text.String()
}

func TestPromtool(t *testing.T) {
	promtool := lab.Tool(t, "promtool")
	lab.Run(t, exec.Command(promtool, "check", "rules", "--lint-fatal", filepath.Join(lab.Root(t), rulesFile))).OK(t)
	lab.Run(t, exec.Command(promtool, "test", "rules", casesFile)).OK(t)
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(exported(t))
	lab.Run(t, lint).OK(t)
}

func TestEachAlertHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	type expectation struct {
		Alertname string
		Alerts    []struct{} `json:"exp_alerts"`
	}
	var file struct {
		Tests []struct {
			Expectations []expectation `json:"alert_rule_test"`
		}
	}
	text, err := os.ReadFile(casesFile)
	must.Succeed(t, err)
	must.Succeed(t, yaml.Unmarshal(text, &file))
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, e := range test.Expectations {
			fires[e.Alertname], quiet[e.Alertname] = fires[e.Alertname] || len(e.Alerts) > 0, quiet[e.Alertname] || len(e.Alerts) == 0
		}
	}
	for _, r := range rules(t) {
		if !fires[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s has a case that fires: %t; and one that does not: %t", r.Alert, fires[r.Alert], quiet[r.Alert])
		}
	}
}

var (
	// selector has a metric's name, and the one label that a rule may pick its series by.
	selector = regexp.MustCompile(`(exclave_\w+)(?:\{(.*?)\})?`)
	grouping = regexp.MustCompile(`\b(?:by|on) \((.*?)\)`)
)

// promtool makes up its own series, so it would pass a rule about a metric or a label that nothing exports.
func TestRulesReadOnlyWhatIsExported(t *testing.T) {
	scrape := strings.Split(exported(t), "\n")
	for _, r := range rules(t) {
		var read []string
		for _, match := range selector.FindAllStringSubmatch(r.Expr, -1) {
			at := slices.IndexFunc(scrape, func(series string) bool {
				return strings.HasPrefix(series, match[1]+" ") && match[2] == "" || strings.HasPrefix(series, match[1]+"{") && strings.Contains(series, match[2])
			})
			if at < 0 {
				t.Errorf("%s reads %s, which is not exported", r.Alert, match[0])
				continue
			}
			read = append(read, scrape[at])
		}
		for _, match := range grouping.FindAllStringSubmatch(r.Expr, -1) {
			for label := range strings.SplitSeq(match[1], ", ") {
				if !slices.ContainsFunc(read, regexp.MustCompile(`[{,]`+label+`="`).MatchString) {
					t.Errorf("%s groups by %s, which is no label of %q", r.Alert, label, read)
				}
			}
		}
	}
}

func TestTheManualNamesEveryMetric(t *testing.T) {
	manual := page.Read(t, "docs/monitoring.md")
	// A row may shorten names, as in `exclave_app_ready`, `_suspended`.
	var named []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(exclave_[a-z]+)(_[^|]*)\\|").FindAllStringSubmatch(manual, -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(row[2]), "`", ""), ", ") {
			if strings.HasPrefix(name, "_") {
				name = row[1] + name
			}
			named = append(named, name)
		}
	}
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (\w+)`).FindAllStringSubmatch(exported(t), -1) {
		names = append(names, match[1])
	}
	if slices.Sort(named); !slices.Equal(named, names) {
		t.Errorf("the manual has\n%q\nand the collectors export\n%q", named, names)
	}
}
