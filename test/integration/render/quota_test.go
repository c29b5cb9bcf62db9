package render_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const termAccount = "v1 ServiceAccount exclave-system/exclave-term-host-to-rival"

// forReal makes a request that is no dry run, which a quota does not count.
func forReal(who client.Client, r request) request {
	return func(ctx context.Context, _ client.Client) error { return r(ctx, who) }
}

// oneQuota plays a home that holds the link's token, and has a quota of two CPUs over two namespaces.
func oneQuota(t *testing.T, c *lab.Cluster) {
	const own, overShare = "host-to-rival", "its share of the Peering's quota"
	for _, namespace := range []string{"one", "two"} {
		// No controller runs here to make the default account, or to count usage.
		must.Succeed(t, c.CreateNamespace(t.Context(), namespace))
		must.Succeed(t, patchStatus("v1 ResourceQuota "+namespace+"/exclave", `{"status":{"hard":{"requests.cpu":"2","requests.memory":"1Gi","count/secrets":"9"},`+
			`"used":{"requests.cpu":"0","requests.memory":"0","count/secrets":"0"}}}`)(t.Context(), c.Client))
	}
	link := as(t, c, "exclave-link-"+own)
	run := func(name, cpu string) request {
		return forReal(link, create(newObject("v1 Pod "+name, own, "spec: {containers: [{name: main, image: example.com/app, resources: {requests: {cpu: "+cpu+"}}}]}")))
	}
	divide := func(cpu string) request {
		const memory = " one:requests.memory=500000000 two:requests.memory=500000000"
		return patch(termAccount, `{"metadata":{"annotations":{"exclave.dev/quota-shares":"`+cpu+memory+`"}}}`)
	}
	tryAll(t, []attempt{
		{link, "runs nothing without a share", run("one/a", "1500m"), overShare},
		{link, "gives one namespace most", forReal(link, divide(" one:requests.cpu=1500 two:requests.cpu=500")), allowed},
		{link, "uses that", run("one/a", "1500m"), allowed},
		{link, "gets no second quota in the other", run("two/a", "1500m"), overShare},
		{link, "takes back no share that is in use", divide(" two:requests.cpu=2000"), "must cover what it uses"},
		{link, "claims the whole for each", forReal(link, divide(" one:requests.cpu=2000 two:requests.cpu=2000")), allowed},
		{link, "gets nothing by that", run("two/a", "1500m"), overShare},
		{link, "offsets that with less than nothing", forReal(link, divide(" one:requests.cpu=2000 two:requests.cpu=2000 none:requests.cpu=-2000")), allowed},
		{link, "gets nothing by that either", run("two/a", "1500m"), overShare},
		{link, "divides it truly", forReal(link, divide(" one:requests.cpu=1500 two:requests.cpu=500")), allowed},
		{link, "uses the rest", run("two/a", "500m"), allowed},
	})
}

func terms(t *testing.T, c *lab.Cluster) {
	const own, stale = "host-to-rival", "an earlier term"
	link := as(t, c, "exclave-link-"+own)
	inTerm := func(term string) request {
		p := pod("one/new", own, "")
		must.Succeed(t, unstructured.SetNestedField(p.Object, term, "metadata", "annotations", "exclave.dev/term"))
		return create(p)
	}
	tryAll(t, []attempt{
		{link, "makes no pod before its first term", inTerm(""), stale},
		{link, "begins a term", forReal(link, patch(termAccount, `{"metadata":{"annotations":{"exclave.dev/term":"b"}}}`)), allowed},
		{link, "makes a pod in it", inTerm("b"), allowed},
		{link, "makes none of an earlier one", inTerm("a"), stale},
	})
	must.Succeed(t, remove(termAccount)(t.Context(), c.Client))
	lab.Eventually(t, "a host with no term account to refuse pods", func() error {
		if inTerm("b")(t.Context(), client.NewDryRunClient(link)) == nil {
			return errors.New("it took one")
		}
		return nil
	})
}
