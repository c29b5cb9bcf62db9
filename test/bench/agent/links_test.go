package agent_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var manyLinks = flag.Int("links", 100, "the links of one agent")

// BenchmarkAgentLinks grows an External agent from one idle link to 100. Each has its default form, with one
// offloaded namespace and four streams: to two relay pods in its host, and to two at home.
// The hosts are proxies, each with an address and connections of its own, to one real API server.
func BenchmarkAgentLinks(b *testing.B) {
	l, dir := lab.Start(b, lab.Options{Clusters: lab.Named("home", "host")}), b.TempDir()
	w, n := &bench{home: l.Cluster("home"), host: l.Cluster("host")}, *manyLinks
	Must(b, w.home.CreateNamespace(b.Context(), homeAccess))
	stopRenewing := w.host.AddStandIn(b, lab.StandIn{Name: "node"})
	stopRenewing()

	relays := newRelays(b, w.host)
	contexts := map[string]*rest.Config{"home": relays.proxy(b, w.home)}
	documents := []string{
		Document("Fleet", "bench", "image: "+lab.ExclaveImage), Document("Cluster", "home", ""),
		Document("Peering", "bench", "home: home, hosts: {}, agent: {runIn: External}"),
		Document("OffloadPolicy", homeAccess, "home: home, namespaces: [home]"),
	}
	for i := range n {
		name := fmt.Sprintf("host-%03d", i)
		contexts[name], documents = relays.proxy(b, w.host), append(documents, Document("Cluster", name, ""))
	}
	kubeconfig := dir + "/kubeconfig"
	Must(b, lab.WriteKubeconfig(kubeconfig, contexts))
	deliver := func(links int) {
		Write(b, dir, documents[:len(documents)-n+links]...)
		var hosts []string
		for i := range links {
			hosts = append(hosts, fmt.Sprintf("--cluster=host-%03d", i))
		}
		applyAll(b, w.host, l.Exclave(b, append([]string{"render", dir}, hosts...)...).OK(b))
		applyAll(b, w.home, l.Exclave(b, "render", dir, "--cluster=home").OK(b))
	}

	deliver(1)
	w.agent = l.StartExclave(b, "agent", dir, "--kubeconfig", kubeconfig, "--peering", "bench", "--address", "127.0.0.1", "--webhook-port", "0")
	oneSize, oneCPU := w.idle(b, relays, 1, 4*time.Second)
	deliver(n)
	size, cpu := w.idle(b, relays, n, 20*time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(oneSize, "one-MiB")
	b.ReportMetric(size, "all-MiB")
	b.ReportMetric((size-oneSize)/float64(n-1), "MiB/link")
	b.ReportMetric((w.mebibytes(b, "VmHWM")-oneSize)/float64(n-1), "peak-MiB/link")
	b.ReportMetric((cpu-oneCPU)/float64(n-1), "CPU-ms/s/link")
}

// idle waits until that many links are Ready and have all their streams. It returns the
// agent's resident size after a rest, and its milliseconds of processor time a second meanwhile.
func (w *bench) idle(b *testing.B, relays *relays, links int, rest time.Duration) (mebibytes, cpu float64) {
	lab.Within(b, 3*time.Minute, "every link to be Ready", func() error {
		stored, err := w.home.Clientset.CoreV1().ConfigMaps(contract.Namespace).List(b.Context(), metav1.ListOptions{})
		Must(b, err)
		ready := 0
		for _, status := range stored.Items {
			if strings.HasPrefix(status.Name, contract.LinkStatusName("")) && strings.Contains(status.Data[contract.LinkStatusKey], `"ready":true`) {
				ready++
			}
		}
		streams := int(relays.streams.Load())
		return Want(ready == links && streams == 4*links, "%d are, with %d streams", ready, streams)
	})
	time.Sleep(rest / 2)
	cpu = w.atRest(b, rest/2)
	return w.mebibytes(b, "VmRSS"), cpu
}

// applyAll stands in for exclave apply, which would not take one cluster for many. An object that they share is applied once.
func applyAll(b *testing.B, c *lab.Cluster, rendered string) {
	var objects []*unstructured.Unstructured
	seen := map[string]bool{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(rendered)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			break
		}
		Must(b, err)
		if id := object.GetKind() + " " + client.ObjectKeyFromObject(object).String(); object.GetKind() != "" && !seen[id] {
			seen[id], objects = true, append(objects, object)
		}
	}
	// An agent starts a link when it sees its ConfigMap, which must not overtake the link's rights.
	for _, phase := range []func(*unstructured.Unstructured) bool{
		func(o *unstructured.Unstructured) bool { return o.GetKind() == "Namespace" },
		func(o *unstructured.Unstructured) bool {
			return o.GetKind() != "Namespace" && o.GetKind() != "ConfigMap"
		},
		func(o *unstructured.Unstructured) bool { return o.GetKind() == "ConfigMap" },
	} {
		var group errgroup.Group
		group.SetLimit(16)
		for _, object := range objects {
			if phase(object) {
				group.Go(func() error {
					return c.Client.Apply(b.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("bench"), client.ForceOwnership)
				})
			}
		}
		Must(b, group.Wait())
	}
}
