package render_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/rendered"
)

// The home has a link of each node mode, and the host has two homes.
const linksFleet = `
clusters: {home: {}, host: {}, pooled: {}, mapped: {}, kept: {}, rival: {}}
clusters: {home: spec: podCIDRs: ["10.1.0.0/16"], routed: spec: podCIDRs: ["10.2.0.0/16"]}
clusters: rival: spec: hosting: storageClasses: ["static"]
clusters: home: spec: admission: "Policy"
clusters: host: spec: hosting: {storageClass: "disks", storageClasses: ["fast"], namespaces: ["default"]}
peerings: {
	host: spec: {home: "home", hosts: names: ["host"], quota: cpu: 2}
	pooled: spec: {home: "home", hosts: names: ["pooled"], agent: runIn: "Host", nodes: {mode: "Pool", pools: [{name: "gpu", selector: matchLabels: gpu: "yes"}]}}
	mapped: spec: {home: "home", hosts: names: ["mapped"], nodes: mode: "PerNode"}
	kept: spec: {home: "home", hosts: names: ["kept"], nodes: {mode: "PerNode", keepNames: true}}
	routed: spec: {home: "home", hosts: names: ["routed"], network: "Routed"}
	back: spec: {home: "host", hosts: names: ["rival"], quota: {cpu: 2, memory: "1Gi", "count/secrets": 9}}
	rival: spec: {home: "rival", hosts: names: ["host"], nodes: mode: "PerNode", scheduling: "Host", agent: runIn: "External"}
}
policies: {
	shop: spec: {home: "home", namespaces: ["shop", "default"], services: [{namespace: "data", name: "db"}], hostClaims: ["images", "texts"]}
	back: spec: {home: "host", namespaces: ["one", "two"]}
	rival: spec: {home: "rival", namespaces: ["shop"], namespaceMapping: "Prefixed", placement: "HostsOnly"}
}
`

func TestLinkIdentity(t *testing.T) {
	l := lab.Start(t, lab.Options{Clusters: lab.Named("home", "host", "rival"), NoBinary: true})
	in := render.Input{Fleet: rendered.Fleet(t, linksFleet)}
	for _, c := range l.Clusters {
		objects, _ := rendered.Cluster(t, in, c.Name)
		// Steering has tests of its own.
		objects = slices.DeleteFunc(objects, func(o object.Object) bool { return strings.HasPrefix(o.Kind, "MutatingAdmissionPolicy") })
		rendered.Apply(t, c.Client, objects)
	}
	t.Run("AtHome", func(t *testing.T) { atHome(t, l.Cluster("home")) })
	t.Run("Placing", func(t *testing.T) { placing(t, l.Cluster("home")) })
	t.Run("InTheHost", func(t *testing.T) { inTheHost(t, l.Cluster("host")) })
	t.Run("VolumesAtHome", func(t *testing.T) { volumesAtHome(t, l.Cluster("home")) })
	t.Run("VolumesInTheHost", func(t *testing.T) { volumesInTheHost(t, l.Cluster("host")) })
	t.Run("DefaultStorage", func(t *testing.T) { defaultStorage(t, l.Cluster("rival")) })
	t.Run("Quota", func(t *testing.T) { oneQuota(t, l.Cluster("rival")) })
	t.Run("Terms", func(t *testing.T) { terms(t, l.Cluster("rival")) })
	t.Run("Services", func(t *testing.T) { services(t, l.Cluster("home"), l.Cluster("host")) })
	t.Run("External", func(t *testing.T) { external(t, l.Cluster("rival")) })
}

const (
	touch       = `{"metadata":{"annotations":{"touched":"yes"}}}`
	notLabelled = "only objects that carry its own"
	notOwnPod   = "only its own pods"
	notOwnNode  = "one of its own names"
)

func atHome(t *testing.T, c *lab.Cluster) {
	const own = "home-to-host"
	claimed := pod("shop/claimed", "", "kept-1")
	claimed.SetLabels(map[string]string{"exclave.dev/served-by": "home-to-kept"})
	seed(t, c,
		newObject("v1 Node /real", ""), virtualNode("a.mapped", "home-to-mapped", "mapped"), virtualNode("kept-1", "home-to-kept", "kept"),
		newObject("coordination.k8s.io/v1 Lease kube-node-lease/real", ""),
		virtualNode("exclave-host-old", own, "host"), newObject("coordination.k8s.io/v1 Lease kube-node-lease/exclave-host-old", own),
		newObject("policy/v1 PodDisruptionBudget shop/web", ""),
		newObject("v1 Secret shop/password", ""), newObject("v1 Secret bank/password", ""),
		newObject("v1 Secret exclave-system/exclave-link-home-to-host", own), newObject("v1 Secret exclave-system/kubeconfigs", ""),
		pod("shop/own", "", "exclave-host"), pod("shop/pooled", "", "exclave-pooled-gpu"), pod("shop/mapped", "", "a.mapped"),
		pod("shop/kept", "", "kept-1"), claimed, pod("shop/real", "", "real"), pod("shop/waiting", "", ""), pod("bank/stray", "", ""))
	must.Succeed(t, patch("v1 Node /a.mapped", `{"metadata":{"labels":{"exclave.dev/node-mode":"PerNode"}}}`)(t.Context(), c.Client))
	link, pooled := as(t, c, "exclave-link-"+own), as(t, c, "exclave-link-home-to-pooled")
	mapped, kept := as(t, c, "exclave-link-home-to-mapped"), as(t, c, "exclave-link-home-to-kept")
	agent := as(t, c, "exclave-agent")
	const lease = "coordination.k8s.io/v1 Lease "
	patchBudget := func(merge string) request { return patchStatus("policy/v1 PodDisruptionBudget shop/web", merge) }

	tryAll(t, []attempt{
		{link, "reads a Secret of its namespace", get("v1 Secret shop/password"), allowed},
		{link, "reads no other namespace's Secret", get("v1 Secret bank/password"), byRBAC},
		{link, "reads no credentials", get("v1 Secret exclave-system/kubeconfigs"), byRBAC},
		{link, "lists its namespace's pods", listPods("shop"), allowed},
		{link, "reads no other namespace's pod", get("v1 Pod bank/stray"), byRBAC},
		{link, "does not list every pod", listPods(""), byRBAC},
		{link, "reads the client CA", get("v1 ConfigMap kube-system/extension-apiserver-authentication"), allowed},
		{c.Client, "nobody pins another namespace's pod to its node", create(pod("bank/new", "", "exclave-host")), "no OffloadPolicy"},
		{c.Client, "nobody binds one there", bindIn("bank", "stray", "a.mapped"), "no OffloadPolicy"},
		{c.Client, "that pod may use a real node", bindIn("bank", "stray", "real"), allowed},
		{link, "reads every node", get("v1 Node /real"), allowed},
		{link, "changes no Secret", patch("v1 Secret shop/password", touch), byRBAC},
		{link, "makes no pod", create(pod("shop/new", own, "")), byRBAC},

		{link, "reports its node", patchStatus("v1 Node /exclave-host", touch), allowed},
		{pooled, "reports its pool", patchStatus("v1 Node /exclave-pooled-gpu", touch), allowed},
		{link, "reports a node that has left its Peering", patchStatus("v1 Node /exclave-host-old", touch), allowed},
		{link, "renews that node's Lease", patch(lease+"kube-node-lease/exclave-host-old", touch), allowed},
		{link, "changes no real node", patchStatus("v1 Node /real", touch), notLabelled},
		{link, "claims no real node", patchStatus("v1 Node /real", `{"metadata":{"labels":{"exclave.dev/link":"home-to-host"}}}`), notLabelled},
		{link, "changes no other link's node", patchStatus("v1 Node /exclave-pooled-gpu", touch), notLabelled},
		{link, "poses as no other host", patchStatus("v1 Node /exclave-host", `{"metadata":{"labels":{"exclave.dev/host":"pooled"}}}`), notOwnNode},
		{link, "draws no other policy's pods", patchStatus("v1 Node /exclave-host", `{"metadata":{"labels":{"policy.exclave.dev/bank":"true"}}}`), "more policies"},
		{mapped, "makes a PerNode node", create(virtualNode("b.example.com.mapped", "home-to-mapped", "mapped")), allowed},
		{mapped, "makes no node of another name", create(virtualNode("b", "home-to-mapped", "mapped")), notOwnNode},
		{mapped, "opens its node to its policy", patch("v1 Node /a.mapped", `{"metadata":{"labels":{"policy.exclave.dev/shop":"true"}}}`), allowed},
		{mapped, "opens it to no other", patchStatus("v1 Node /a.mapped", `{"metadata":{"labels":{"policy.exclave.dev/bank":"true"}}}`), "policies that select its host"},
		{mapped, "keeps its nodes tainted", patch("v1 Node /a.mapped", `{"spec":{"taints":null}}`), notOwnNode},
		{mapped, "deletes its node", remove("v1 Node /a.mapped"), allowed},
		{mapped, "deletes no real node", remove("v1 Node /real"), notLabelled},
		{kept, "makes a node with a kept name", create(virtualNode("kept-2", "home-to-kept", "kept")), allowed},
		{kept, "changes no real node with kept names", patch("v1 Node /real", touch), notLabelled},

		{link, "makes its node's Lease", create(newObject(lease+"kube-node-lease/exclave-host", own)), allowed},
		{link, "renews no real node's Lease", patch(lease+"kube-node-lease/real", touch), notLabelled},
		{link, "makes no other node's Lease", create(newObject(lease+"kube-node-lease/a.mapped", own)), "Leases of its own nodes"},
		{kept, "makes no other node's Lease with kept names", create(newObject(lease+"kube-node-lease/a.mapped", "home-to-kept")), "Leases of its own nodes"},

		{link, "reserves an eviction", patchBudget(`{"status":{"disruptedPods":{"own":"2026-01-01T00:00:00Z"}}}`), allowed},
		{link, "makes no budget allow more", patchBudget(`{"status":{"disruptionsAllowed":1}}`), "only reserve"},
		{link, "relabels no budget", patchBudget(touch), "only reserve"},

		{link, "reports its pod", patchStatus("v1 Pod shop/own", touch), allowed},
		{link, "deletes its pod", remove("v1 Pod shop/own"), allowed},
		{link, "evicts its pod", evict("own", own), allowed},
		{link, "reports no other namespace's pod", patchStatus("v1 Pod bank/stray", touch), byRBAC},
		{mapped, "reports a PerNode pod", patchStatus("v1 Pod shop/mapped", touch), allowed},
		{kept, "reports a pod with kept names", patchStatus("v1 Pod shop/kept", touch), allowed},
		{link, "reports no other link's pod", patchStatus("v1 Pod shop/pooled", touch), notOwnPod},
		{link, "claims no other link's pod", patchStatus("v1 Pod shop/pooled", `{"metadata":{"labels":{"exclave.dev/served-by":"home-to-host"}}}`), notOwnPod},
		{link, "deletes no other link's pod", remove("v1 Pod shop/mapped"), notOwnPod},
		{link, "deletes no real node's pod", remove("v1 Pod shop/real"), notOwnPod},
		{link, "deletes no waiting pod", remove("v1 Pod shop/waiting"), notOwnPod},
		{link, "evicts no other link's pod", evict("pooled", own), notOwnPod},
		{link, "evicts under no other label", evict("pooled", "nobody"), notLabelled},
		{kept, "deletes no real node's pod with kept names", remove("v1 Pod shop/real"), "its own nodes"},

		{link, "gets its pod's token", vouchedToken(link, own, "own"), allowed},
		{mapped, "gets a PerNode pod's token", vouchedToken(mapped, "home-to-mapped", "mapped"), allowed},
		{kept, "gets a claimed pod's token with kept names", vouchedToken(kept, "home-to-kept", "claimed"), allowed},
		{link, "gets no other link's pod's token", token("shop", "default", own, "pooled"), notOwnPod},
		{link, "gets no real node's pod's token", token("shop", "default", own, "real"), notOwnPod},
		{link, "gets no token by a pod's name alone", tokenFor(&corev1.Pod{ObjectMeta: labelled("shop", "real", "")}, "default", own), notOwnPod},
		{link, "vouches for no other link's pod", vouchedToken(link, own, "pooled"), "vouch for, " + notOwnPod},
		{link, "vouches for no real node's pod among its own", vouchedToken(link, own, "own", "real"), "vouch for, " + notOwnPod},
		{link, "vouches for no waiting pod", vouchedToken(link, own, "waiting"), "vouch for, " + notOwnPod},
		{kept, "vouches for no real node's pod with kept names", vouchedToken(kept, "home-to-kept", "real"), "vouch for, " + notOwnPod},
		{link, "keeps its voucher labelled", patch("v1 ServiceAccount shop/exclave-voucher-"+own, `{"metadata":{"labels":{"exclave.dev/link":null}}}`), notLabelled},
		{link, "writes no other link's voucher", vouchedToken(link, "home-to-pooled", "own"), byRBAC},
		{link, "uses no other link's voucher", token("shop", "default", "home-to-mapped", "mapped"), notLabelled},
		{link, "changes no other account", patch("v1 ServiceAccount shop/default", touch), byRBAC},
		{link, "gets no token without its label", token("shop", "default", "", "real"), notLabelled},
		{link, "gets no unbound token", token("shop", "default", own, ""), "bound to a pod"},
		{link, "gets no token for a stray pod", tokenFor(&corev1.Pod{ObjectMeta: labelled("bank", "stray", "")}, "default", own), byRBAC},
		{link, "renews its own token", token("exclave-system", "exclave-link-"+own, "", ""), allowed},
		{link, "gets no other link's token", token("exclave-system", "exclave-link-home-to-pooled", own, ""), byRBAC},

		{link, "writes its status", create(newObject("v1 ConfigMap exclave-system/exclave-status-"+own, own)), allowed},
		{link, "writes no other link's status", create(newObject("v1 ConfigMap exclave-system/exclave-status-home-to-kept", own)), "its own status"},
		{link, "gives the agent no orders", create(newObject("v1 ConfigMap exclave-system/exclave-status-"+own, own, "metadata: {labels: {exclave.dev/config: link}}")), "its own status"},

		{agent, "the agent reads a link's credentials", get("v1 Secret exclave-system/exclave-link-" + own), allowed},
		{agent, "the agent reads no reconciler's credentials", get("v1 Secret exclave-system/kubeconfigs"), byRBAC},
		{agent, "the agent reads no user's Secret", get("v1 Secret shop/password"), byRBAC},
		{agent, "the agent changes no link's config", patch("v1 ConfigMap exclave-system/exclave-link-"+own, touch), byRBAC},

		{c.Client, "others still change nodes", patch("v1 Node /real", touch), allowed},
		{c.Client, "others still delete pods", remove("v1 Pod shop/own"), allowed},
		{c.Client, "others still get tokens", token("shop", "default", own, "real"), allowed},
	})
}

func inTheHost(t *testing.T, c *lab.Cluster) {
	const own = "home-to-host"
	// No controller runs here to count usage, and a quota without it refuses every pod.
	must.Succeed(t, patchStatus("v1 ResourceQuota shop/exclave", `{"status":{"hard":{"requests.cpu":"2"},"used":{"requests.cpu":"0"}}}`)(t.Context(), c.Client))
	seed(t, c,
		newObject("v1 Node /real", ""),
		newObject("v1 Secret shop/local", ""), newObject("v1 Secret rival-shop/password", "rival-to-host"), newObject("v1 Secret bank/password", ""),
		pod("shop/own", own, ""), pod("shop/local", "", ""), pod("rival-shop/theirs", "rival-to-host", ""))
	link := as(t, c, "exclave-link-"+own)
	large := newObject("v1 Pod shop/large", own, "spec: {containers: [{name: main, image: example.com/app, resources: {requests: {cpu: '3'}}}]}")

	tryAll(t, []attempt{
		{link, "makes a pod that states no requests", create(pod("shop/new", own, "")), allowed},
		{link, "deletes its pod", remove("v1 Pod shop/own"), allowed},
		{link, "reads a Secret of the host's in its namespace", get("v1 Secret shop/local"), allowed},
		{link, "lists its namespace's pods", listPods("shop"), allowed},
		{link, "lists no other link's pods", listPods("rival-shop"), byRBAC},
		{link, "does not list every pod", listPods(""), byRBAC},
		{link, "does not act as its relay", token("exclave-system", "relay-"+own, own, ""), byRBAC},
		{link, "reads every node", get("v1 Node /real"), allowed},
		{link, "copies a Secret", create(newObject("v1 Secret shop/copy", own)), allowed},
		{link, "makes nothing without its label", create(pod("shop/new", "", "")), notLabelled},
		{link, "makes nothing with another link's label", create(pod("shop/new", "rival-to-host", "")), notLabelled},
		{link, "keeps its pod labelled", patch("v1 Pod shop/own", `{"metadata":{"labels":{"exclave.dev/link":"rival-to-host"}}}`), notLabelled},
		{link, "copies no Secret with another link's label", create(newObject("v1 Secret shop/copy", "rival-to-host")), notLabelled},
		{link, "makes no pod elsewhere", create(pod("bank/new", own, "")), byRBAC},
		{link, "reads no other namespace's Secret", get("v1 Secret bank/password"), byRBAC},
		{link, "reads no other link's Secret", get("v1 Secret rival-shop/password"), byRBAC},
		{link, "deletes no other link's pod", remove("v1 Pod rival-shop/theirs"), byRBAC},
		{link, "deletes no pod of the host's", remove("v1 Pod shop/local"), notOwnPod},
		{link, "overwrites no Secret of the host's", patch("v1 Secret shop/local", `{"metadata":{"labels":{"exclave.dev/link":"home-to-host"}}}`), notLabelled},
		{link, "changes no real node", patch("v1 Node /real", touch), byRBAC},
		{link, "gets no account's token by a Secret", create(newObject("v1 Secret shop/token", own,
			"type: kubernetes.io/service-account-token", "metadata: {annotations: {kubernetes.io/service-account.name: default}}")), "an account's token"},
		{link, "gets no account's token by asking", tokenFor(&corev1.Pod{ObjectMeta: labelled("shop", "own", "")}, "default", own), byRBAC},
		{link, "meets Pod Security", create(pod("shop/new", own, "", "hostPID: true")), "PodSecurity"},
		{link, "lifts no Pod Security", patch("v1 Namespace /shop", touch), byRBAC},
		{link, "meets its quota", create(large), "exceeded quota"},
		{link, "lifts no quota", remove("v1 ResourceQuota shop/exclave"), byRBAC},
		{c.Client, "others still delete its pods", remove("v1 Pod shop/own"), allowed},
	})
}

// external covers a link that does the scheduling, and whose agent serves the webhook from outside.
func external(t *testing.T, c *lab.Cluster) {
	const own, webhook = "rival-to-host", "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration /exclave-webhook-external"
	seed(t, c, pod("shop/waiting", "", ""), pod("bank/waiting", "", ""))
	link := as(t, c, "exclave-link-"+own)
	watching := func(resource string) string {
		return `{"webhooks":[{"name":"a.exclave.dev","sideEffects":"None","admissionReviewVersions":["v1"],"clientConfig":{"url":"https://127.0.0.1:1"},` +
			`"rules":[{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["` + resource + `"]}]}]}`
	}

	tryAll(t, []attempt{
		{link, "binds a pod to its node", bind("waiting", "a.host"), allowed},
		{link, "binds no pod to another node", bind("waiting", "real"), notOwnPod},
		{link, "reports a waiting pod", patchStatus("v1 Pod shop/waiting", touch), allowed},
		{link, "gets a waiting pod's token", vouchedToken(link, own, "waiting"), allowed},
		{link, "reports no waiting pod elsewhere", patchStatus("v1 Pod bank/waiting", touch), byRBAC},
		{link, "takes no reconciler's Lease", create(newObject("coordination.k8s.io/v1 Lease exclave-system/exclave-reconciler", own)), byRBAC},
		{link, "has its webhook see pods", replace(webhook, watching("pods")), allowed},
		{link, "has its webhook see no Secrets", replace(webhook, watching("secrets")), "only new pods and DaemonSets"},
	})
}
