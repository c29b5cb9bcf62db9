package render_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// placing shows how far a link may edit the pods that await the placer. It follows atHome, and uses its pods.
func placing(t *testing.T, c *lab.Cluster) {
	const own = "home-to-host"
	awaiting := func(name, policy, sentTo string) *unstructured.Unstructured {
		p := pod("shop/"+name, "", "")
		p.SetLabels(map[string]string{contract.PlacedByLabel: policy, contract.SentToLabel: sentTo})
		p.SetFinalizers([]string{"example.com/keep"})
		gates := []any{map[string]any{"name": contract.PlacerGate}, map[string]any{"name": "example.com/queue"}}
		must.Succeed(t, unstructured.SetNestedSlice(p.Object, gates, "spec", "schedulingGates"))
		return p
	}
	seed(t, c, awaiting("gated", "shop", "home-to-pooled"), awaiting("sent", "shop", own), awaiting("foreign", "bank", ""))
	link := as(t, c, "exclave-link-"+own)
	const (
		gated, foreign = "v1 Pod shop/gated", "v1 Pod shop/foreign"
		send           = `{"metadata":{"labels":{"exclave.dev/sent-to":"home-to-host"},"annotations":{"exclave.dev/assignment":"{}"}}}`
		lift           = `{"spec":{"schedulingGates":[{"name":"example.com/queue"}]}}`
		tolerate       = `{"spec":{"tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":300},` +
			`{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300},`
		onlyRecords, onlyLets = "may record only where it goes", "may only let it onto virtual nodes"
	)
	tryAll(t, []attempt{
		{link, "gets the token of a pod that was sent to it", vouchedToken(link, own, "sent"), allowed},
		{link, "gets none for a pod that was sent to another", token("shop", "default", own, "gated"), notOwnPod},
		{link, "sends a pod", patch(gated, send), allowed},
		{link, "says why it waits", patchStatus(gated, `{"status":{"reason":"NoRoom"}}`), allowed},
		{link, "offers it a node", patch(gated, tolerate+`{"key":"exclave.dev/virtual","value":"exclave-host"}],"nodeSelector":{"exclave.dev/host":"host"}}}`), allowed},
		{link, "lifts its gate", patch(gated, lift), allowed},
		{link, "lifts no other gate", patch(gated, `{"spec":{"schedulingGates":null}}`), onlyLets},
		{link, "adds no other toleration", patch(gated, tolerate+`{"operator":"Exists"}]}}`), onlyLets},
		{link, "adds no other selector", patch(gated, `{"spec":{"nodeSelector":{"kubernetes.io/hostname":"real"}}}`), onlyLets},
		{link, "changes nothing else of its spec", patch(gated, `{"spec":{"activeDeadlineSeconds":1}}`), onlyLets},
		{link, "does not relabel it", patch(gated, `{"metadata":{"labels":{"exclave.dev/served-by":"home-to-host"}}}`), onlyRecords},
		{link, "takes off no finalizer", patchStatus(gated, `{"metadata":{"finalizers":null}}`), onlyRecords},
		{link, "does not fail it", patchStatus(gated, `{"status":{"phase":"Failed"}}`), onlyRecords},
		{link, "does not delete it", remove(gated), notOwnPod},
		{link, "sends no other policy's pod", patch(foreign, send), "its own policies"},
		{link, "may lift that pod's gate", patch(foreign, lift), allowed},
		{link, "edits no pod that the placer was not given", patch("v1 Pod shop/waiting", send), notOwnPod},
		{link, "edits no pod on its node", patch("v1 Pod shop/own", touch), "only while that pod awaits the placer"},
		{link, "does not pass that pod off as its own object", patchStatus("v1 Pod shop/own", `{"metadata":{"labels":{"exclave.dev/link":"home-to-host"}}}`), "may not change a home pod's"},
	})
}
