package render_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

const pair = `
clusters: {home: {}, host: {}}
peerings: p: spec: {home: "home", hosts: names: ["host"]}
policies: p: spec: {home: "home", namespaces: *["shop"] | [...string]}
`

// scenario renders one cluster of the pair, with more CUE and with manifests.
type scenario struct {
	name, cue, cluster string
	manifests          map[string]string
	live               render.Snapshot
	// want maps "KIND NAMESPACE/NAME PATH" to JSON: empty for nothing there. With no path, "yes" for an object.
	want map[string]string
	// problems are parts of all the problems, in order.
	problems []string
}

func (s scenario) run(t *testing.T) {
	in := render.Input{Fleet: rendered.Fleet(t, pair+s.cue), Manifests: map[string][]object.Object{}, Live: s.live}
	for _, cluster := range render.Reads(in.Fleet, s.cluster) {
		if text := s.manifests[cluster]; text != "" {
			in.Manifests[cluster] = rendered.Manifests(t, text)
		}
	}
	objects, problems := render.Cluster(in, s.cluster)
	if len(problems) != len(s.problems) {
		t.Fatalf("problems are %q, want %q", problems, s.problems)
	}
	for i, problem := range problems {
		if !strings.Contains(problem.String(), s.problems[i]) {
			t.Errorf("problem is %q, want %q in it", problem, s.problems[i])
		}
	}
	if problems.HasErrors() && objects != nil {
		t.Error("an invalid render gave objects")
	}
	for query, want := range s.want {
		if got := lookUp(objects, query); got != want {
			t.Errorf("%s is %s, want %s", query, got, want)
		}
	}
	if again, _ := render.Cluster(in, s.cluster); !cmp.Equal(objects, again) {
		t.Error("a second render differs")
	}
}

func lookUp(objects []object.Object, query string) string {
	words := strings.SplitN(query, " ", 3)
	i := slices.IndexFunc(objects, func(o object.Object) bool { return o.Kind == words[0] && o.Namespace+"/"+o.Name == words[1] })
	switch {
	case i < 0:
		return ""
	case len(words) == 2:
		return "yes"
	}
	return strings.TrimSpace(gjson.GetBytes(objects[i].JSON, words[2]).Raw)
}

func runAll(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, s.run)
	}
}

const enforce = `metadata.labels.pod-security\.kubernetes\.io/enforce`

func TestManifests(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a%s}}"
	runAll(t, []scenario{{
		name: "only the fleet's label is added", cue: "clusters: alone: {}", cluster: "alone",
		manifests: map[string]string{"alone": "{apiVersion: v1, kind: ConfigMap, data: {metadata: x}, metadata: {labels: {z: '1', a: '2'}, name: a}, zebra: 1}"},
		want: map[string]string{
			"ConfigMap /a @this":        `{"apiVersion":"v1","data":{"metadata":"x"},"kind":"ConfigMap","metadata":{"labels":{"a":"2","exclave.dev/fleet":"test","z":"1"},"name":"a"},"zebra":1}`,
			"Namespace /exclave-system": "",
		},
	}, {
		name: "labels that are null", cluster: "home", manifests: map[string]string{"home": fmt.Sprintf(configMap, ", labels: null")},
		want: map[string]string{"ConfigMap /a metadata.labels": `{"exclave.dev/fleet":"test"}`},
	}, {
		name: "a label that is not text", cluster: "home", manifests: map[string]string{"home": fmt.Sprintf(configMap, ", labels: {version: 1}")},
		problems: []string{`manifests.yaml:1:1: ConfigMap "default/a": metadata.labels must map keys to text`},
	}, {
		name: "a duplicate by the default namespace", cluster: "home",
		manifests: map[string]string{"home": fmt.Sprintf(configMap+"\n---\n"+configMap, "", ", namespace: default")},
		problems:  []string{`manifests.yaml:3:1: ConfigMap "default/a" is in the manifests of Cluster "home" twice, first at manifests.yaml:1:1`},
	}, {
		name: "a duplicate of a custom kind by the default namespace", cluster: "home",
		manifests: map[string]string{"home": "{apiVersion: a.io/v1, kind: A, metadata: {name: a}}\n---\n{apiVersion: a.io/v1, kind: A, metadata: {name: a, namespace: default}}"},
		problems:  []string{`manifests.yaml:3:1: A "default/a" is in the manifests of Cluster "home" twice, first at manifests.yaml:1:1`},
	}, {
		name: "a duplicate in another version", cluster: "home",
		manifests: map[string]string{"home": "{apiVersion: a.io/v1, kind: A, metadata: {name: a}}\n---\n{apiVersion: b.io/v1, kind: A, metadata: {name: a}}\n---\n{apiVersion: a.io/v2, kind: A, metadata: {name: a}}"},
		problems:  []string{`manifests.yaml:5:1: A "a" is in the manifests`},
	}, {
		name: "a clash with a generated object", cluster: "home",
		manifests: map[string]string{"home": "{apiVersion: v1, kind: Node, metadata: {name: exclave-host}}"},
		problems:  []string{`manifests.yaml:1:1: Node "exclave-host" is also generated`},
	}, {
		name: "a host's own namespace and account are merged", cue: shared + `policies: p: spec: apiAccess: "Host"`, cluster: "host",
		manifests: map[string]string{
			"home": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: till, namespace: shop}}",
			"host": "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a, pod-security.kubernetes.io/enforce: restricted}}}\n---\n" +
				"{apiVersion: v1, kind: ServiceAccount, metadata: {name: till, namespace: shop}, imagePullSecrets: [{name: local}]}",
		},
		want: map[string]string{
			"Namespace /shop " + enforce: `"restricted"`, "Namespace /shop metadata.labels.team": `"a"`,
			`Namespace /shop metadata.labels.exclave\.dev/link`: `"home-to-host"`,
			"ServiceAccount shop/till imagePullSecrets.0.name":  `"local"`, `ServiceAccount shop/till metadata.labels.exclave\.dev/link`: "",
		},
	}, {
		name: "a host's namespace cannot be laxer than its terms", cue: shared, cluster: "host",
		manifests: map[string]string{"host": "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: privileged}}}"},
		want:      map[string]string{"Namespace /shop " + enforce: `"baseline"`},
		problems:  []string{"warning: Namespace \"shop\" takes offloaded pods, so its Pod Security level is baseline and not privileged"},
	}})
}

func TestLinks(t *testing.T) {
	const offloads = `ConfigMap exclave-system/exclave-link-home-to-host data.link\.json|@fromstr|offloads.#.hostNamespace`
	long := "t-" + strings.Repeat("x", 60)
	runAll(t, []scenario{{
		name: "pools, cordoned", cluster: "home",
		cue: `clusters: host: {metadata: labels: zone: "a", spec: state: "Draining"}
			peerings: p: spec: nodes: {mode: "Pool", pools: [{name: "gpu", selector: matchLabels: a: "b"}], labels: extra: "1", taints: [{key: "gpu", effect: "NoSchedule"}]}`,
		want: map[string]string{
			"Node /exclave-host": "", "Node /exclave-host-gpu spec.unschedulable": "true", "Node /exclave-host-gpu spec.taints.#.key": `["exclave.dev/virtual","gpu"]`,
			"Node /exclave-host-gpu metadata.labels.[zone,extra,type]": `["a","1","virtual-kubelet"]`,
		},
	}, {
		name: "a Retired host gets nothing", cue: `clusters: host: spec: state: "Retired"`, cluster: "host",
		want: map[string]string{"Namespace /exclave-system": "", "Namespace /shop": ""},
	}, {
		name: "globs match Git and the snapshot", cue: `policies: p: spec: {namespaces: ["t-*", "kube*", "named"], namespaceMapping: "Prefixed"}`, cluster: "home",
		manifests: map[string]string{"home": "{apiVersion: v1, kind: Namespace, metadata: {name: t-git}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: t-used}}"},
		live:      render.Snapshot{"home": {Namespaces: []string{"t-live", "other", "kube-system", long}}},
		want: map[string]string{
			offloads: `["home-named","home-t-git","home-t-live","home-t-used"]`, "Namespace /named": "yes", "Namespace /t-live": "",
			"RoleBinding t-live/exclave-link-home-to-host": "yes", "RoleBinding kube-system/exclave-link-home-to-host": "",
		},
		problems: []string{`warning: OffloadPolicy "p": namespace "` + long + `" stays at home`},
	}, {
		name: "quota", cluster: "host",
		cue: `peerings: p: spec: quota: {cpu: 4, "limits.memory": "512Mi", "nvidia.com/gpu": 1, pods: 9, "hugepages-2Mi": "4Mi", "count/secrets": 5}`,
		want: map[string]string{
			"ResourceQuota shop/exclave spec.hard": `{"count/secrets":"5","limits.memory":"512Mi","pods":"9","requests.cpu":"4","requests.hugepages-2Mi":"4Mi","requests.nvidia.com/gpu":"1"}`,
			"LimitRange shop/exclave spec.limits":  `[{"default":{"memory":"512Mi"},"defaultRequest":{"cpu":"10m","memory":"16Mi"},"type":"Container"}]`,
		},
	}, {
		name: "one agent serves two homes, which are kept apart", cluster: "host",
		cue: `clusters: {rival: {}, host: spec: podCIDRs: ["10.1.0.0/16"]}
			peerings: {p: spec: agent: {runIn: "Host", replicas: 1}, q: spec: {home: "rival", hosts: names: ["host"], agent: {runIn: "Host", replicas: 3}}}
			policies: q: spec: {home: "rival", namespaces: ["shop"], namespaceMapping: "Prefixed"}
			fleet: spec: imagePullSecrets: ["registry"]`,
		want: map[string]string{
			"Deployment exclave-system/exclave-agent spec.replicas":                       "3",
			"Deployment exclave-system/exclave-agent spec.template.spec.imagePullSecrets": `[{"name":"registry"}]`,
			"NetworkPolicy rival-shop/exclave-isolation":                                  "", "NetworkPolicy exclave-system/relay-rival-to-host": "",
			"ConfigMap exclave-system/exclave-link-rival-to-host": "yes",
			"ConfigMap exclave-system/exclave-steering-home":      "",
		},
	}, {
		name: "the webhook stays at home when the agent does not", cue: `peerings: p: spec: agent: runIn: "Host"`, cluster: "home",
		want: map[string]string{
			"Deployment exclave-system/exclave-agent": "yes", "ConfigMap exclave-system/exclave-link-home-to-host": "",
			"MutatingWebhookConfiguration /exclave-webhook webhooks.0.clientConfig.service.name": `"exclave-agent"`,
		},
	}, {
		name: "a webhook in a host is optional", cluster: "home",
		cue: `clusters: {home: spec: runsPods: false, host: spec: address: "2001:db8::1"}
			peerings: p: spec: {scheduling: "Host", agent: runIn: "Host"}`,
		want: map[string]string{
			"MutatingWebhookConfiguration /exclave-webhook webhooks.0.clientConfig.url": `"https://[2001:db8::1]:30043/steer/home"`,
			"MutatingWebhookConfiguration /exclave-webhook webhooks.#.failurePolicy":    `["Ignore","Ignore","Ignore"]`,
			"Deployment exclave-system/exclave-agent":                                   "",
		},
	}, {
		name: "an External agent's webhooks have a configuration of their own", cue: `peerings: p: spec: agent: runIn: "External"`, cluster: "home",
		want: map[string]string{
			"MutatingWebhookConfiguration /exclave-webhook-external": "yes", "MutatingWebhookConfiguration /exclave-webhook": "",
			"ClusterRole /exclave-webhook rules.#.resourceNames": `[["exclave-webhook-external"]]`,
		},
	}, {
		name: "notifications", cue: `fleet: spec: notifications: {cluster: "host", namespace: "flux-system"}`, cluster: "host",
		want: map[string]string{"NetworkPolicy flux-system/allow-exclave-events spec.ingress.0.ports.0.port": "9090"},
	}})
}

func TestReads(t *testing.T) {
	for cue, want := range map[string]string{
		"":                                     "host",
		`policies: p: spec: apiAccess: "Host"`: "home host",
		`policies: p: spec: namespaces: ["shop-*"]`: "home host",
	} {
		if got := strings.Join(render.Reads(rendered.Fleet(t, pair+cue), "host"), " "); got != want {
			t.Errorf("with %q the host reads %q, want %q", cue, got, want)
		}
	}
}

func TestPodsAreRestricted(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	check(t, err)
	in := render.Input{Fleet: rendered.Fleet(t, pair+`peerings: p: spec: agent: runIn: "Host"`)}
	pods := 0
	for _, cluster := range []string{"home", "host"} {
		objects, _ := rendered.Cluster(t, in, cluster)
		for _, o := range objects {
			text := gjson.GetBytes(o.JSON, "spec.template").Raw
			if text == "" {
				continue
			}
			pods++
			var pod corev1.PodTemplateSpec
			check(t, json.Unmarshal([]byte(text), &pod))
			results := evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
			if result := policy.AggregateCheckResults(results); !result.Allowed || strings.Contains(text, "runAsUser") || strings.Contains(text, "fsGroup") {
				t.Errorf("%s in %s is not restricted, or fixes an id: %s", o.Name, cluster, result.ForbiddenDetail())
			}
		}
	}
	if pods != 5 {
		t.Errorf("checked %d pods, want an agent and a relay in each cluster, and an approver at home", pods)
	}
}
