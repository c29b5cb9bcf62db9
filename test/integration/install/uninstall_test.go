package install_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func TestUninstall(t *testing.T) {
	git := gitserver.Start(t, gitserver.Options{})
	git.Commit(t, gitserver.Files{
		"clusters/fleet.yaml": document("Fleet", "shops", "image: example.com/exclave:v1") +
			document("Cluster", "hq", "manifests: [shop.yaml]") + document("Cluster", "east", "manifests: [mine.yaml]") +
			document("Peering", "p", "home: hq, hosts: {names: [east]}, quota: {cpu: 4}, agent: {runIn: External}") +
			document("OffloadPolicy", "shop", "home: hq, namespaces: [shop]"),
		"shop.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: shop}}",
		"mine.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: exclave-system}}",
	})
	l := lab.Start(t, lab.Options{Clusters: lab.Named("hq", "east")})
	hq, east := l.Cluster("hq"), l.Cluster("east")
	l.Exclave(t, "apply", git.URL, "--wait=false").OK(t)

	t.Run("a reconciler outside the clusters must stop first", func(t *testing.T) {
		reconciler := l.StartExclave(t, "reconcile", git.URL, "--cluster=hq")
		lab.Eventually(t, "it to hold the Lease", func() error {
			if hq.Kubectl(t, "-n", "exclave-system", "get", "lease", "exclave-reconciler", "-o", "jsonpath={.spec.holderIdentity}").Stdout == "" {
				return errors.New("nobody does")
			}
			return nil
		})
		contains(t, l.Exclave(t, "uninstall", git.URL, "--cluster=hq").Exits(t, 2).Stdout, "is renewing its Lease")
		hq.Kubectl(t, "get", "node", "exclave-east").OK(t)
		reconciler.Signal(syscall.SIGTERM)
		reconciler.Wait(t)
	})

	// These stand for what an agent makes.
	must.Succeed(t, errors.Join(hq.CreateNamespace(t.Context(), "shop"), east.CreateNamespace(t.Context(), "shop")))
	const marks = "namespace: shop, labels: {exclave.dev/link: hq-to-east, exclave.dev/namespace: shop}"
	east.Apply(t, "---\n{apiVersion: v1, kind: Secret, metadata: {name: made-by-hand, "+marks+"}}\n"+
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: copy, finalizers: [exclave.dev/unrecorded], "+marks+"}}\n"+
		"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, "+marks+"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	east.Kubectl(t, "-n", "shop", "annotate", "secret/copy", "pvc/data", "from=hq", "--field-manager=exclave-agent").OK(t)
	hq.Delete(t, "", "mutatingwebhookconfigurations", "--all")
	hq.Apply(t, "---\n{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {nodeName: exclave-east, containers: [{name: c, image: none}]}}")

	t.Run("an offloaded pod stops it everywhere", func(t *testing.T) {
		contains(t, l.Exclave(t, "uninstall", git.URL).Exits(t, 2).Stderr, "shop/till", "--force")
		east.Kubectl(t, "-n", "exclave-system", "get", "configmap", "exclave-state").OK(t)
	})

	t.Run("it removes Exclave's objects and keeps the user's", func(t *testing.T) {
		for range 2 {
			l.Exclave(t, "uninstall", git.URL, "--force").OK(t)
		}
		const kinds = "nodes,pods,services,statefulsets,secrets,configmaps,serviceaccounts,leases,resourcequotas,networkpolicies,persistentvolumeclaims," +
			"roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings"
		for c, want := range map[*lab.Cluster]string{hq: "configmap/prices", east: "secret/made-by-hand configmap/mine persistentvolumeclaim/data"} {
			var left []string
			for line := range strings.Lines(c.Kubectl(t, "get", kinds, "-A", "--no-headers", "--show-labels").OK(t)) {
				if strings.Contains(line, "exclave") && !strings.Contains(line, "serviceaccount/default") {
					left = append(left, strings.Fields(line)[1])
				}
			}
			if got := strings.Join(left, " "); got != want {
				t.Errorf("%s is left with %q, want %q", c.Name, got, want)
			}
		}
		hq.Kubectl(t, "-n", "shop", "get", "pod", "till").Exits(t, 1)
		phases := []string{"get", "namespaces", "shop", "exclave-system", "-o", "jsonpath={.items[*].status.phase}"}
		contains(t, hq.Kubectl(t, phases...).OK(t), "Active Terminating")
		contains(t, east.Kubectl(t, phases...).OK(t), "Active Active")
	})

	// No controller runs, so the namespace stays until the test lets it go.
	t.Run("an apply waits for the old namespace to go", func(t *testing.T) {
		args := []string{"apply", git.URL, "--cluster=hq", "--wait=false"}
		contains(t, l.Exclave(t, append(args, "--timeout=6s")...).Exits(t, 1).Stdout, "exclave-system is still being deleted")

		began := time.Now()
		apply := l.StartExclave(t, args...)
		lab.Eventually(t, "it to look at the namespace twice", func() error {
			if looks := hq.Audit(t, began).To("namespaces"); len(looks) < 2 {
				return errors.New("it has not")
			}
			return nil
		})
		namespace, err := hq.Clientset.CoreV1().Namespaces().Get(t.Context(), "exclave-system", metav1.GetOptions{})
		must.Succeed(t, err)
		namespace.Spec.Finalizers = nil
		_, err = hq.Clientset.CoreV1().Namespaces().Finalize(t.Context(), namespace, metav1.UpdateOptions{})
		must.Succeed(t, err)
		if code := apply.Wait(t); code != 0 {
			t.Fatalf("exit status %d:\n%s", code, apply.Log())
		}
		hq.Kubectl(t, "-n", "exclave-system", "get", "configmap", "exclave-state").OK(t)
	})
}
