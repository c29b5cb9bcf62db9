package upgrade

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var record = flag.String("record", "", "first keep what this version stores, in a new folder of testdata with this name")

// TestRecord runs the fleet of testdata/repository until it has one kept pod in its store.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("only with -record")
	}
	dir := filepath.Join("testdata", *record)
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and what a release stored must never be rewritten", dir)
	}
	l := lab.Start(t, lab.Options{Clusters: lab.Named("hq", "store")})
	hq, store, git := l.Cluster("hq"), l.Cluster("store"), l.GitServer(t, gitserver.Options{})
	git.Commit(t, gitserver.ReadFiles(t, repository))
	l.Exclave(t, "apply", git.URL, "--cluster=hq,store", "--wait=false").OK(t)
	store.AddStandIn(t, lab.StandIn{Name: "stand-in", ReportPods: true})
	stop := startAgent(t, store.AccountConfig(t, contract.Namespace, contract.AgentName))

	// No pod runs to serve admission, and this one names its node itself.
	hq.Delete(t, "", "mutatingwebhookconfigurations", "--all")
	Must(t, hq.CreateNamespace(t.Context(), "shop"))
	Create(t, hq, `{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: till},
spec: {nodeName: exclave-store, containers: [{name: till, image: "till:1", envFrom: [{secretRef: {name: password}}]}]}}`)
	Await(t, store, "shop", "till", Exists[corev1.PodTemplate])
	for _, c := range l.Clusters {
		Await(t, c, contract.Namespace, contract.LinkStatusName(linkID), func(status *corev1.ConfigMap) error {
			return Want(strings.Contains(status.Data[contract.LinkStatusKey], "shop"), "it says %v", status.Data)
		})
	}
	stop()

	Must(t, os.Mkdir(dir, 0o755))
	for _, c := range l.Clusters {
		text := dump(t, c, "configmaps,secrets", "--namespace="+contract.Namespace)
		if c == store {
			text += dump(t, c, "podtemplates,secrets,serviceaccounts", "--namespace=shop")
		}
		Must(t, os.WriteFile(filepath.Join(dir, c.Name+".yaml"), []byte(text), 0o644))
	}
}

// dump returns objects as YAML, without what an API server fills in.
func dump(t *testing.T, c *lab.Cluster, kinds, namespace string) string {
	var list unstructured.UnstructuredList
	Must(t, list.UnmarshalJSON([]byte(c.Kubectl(t, "get", kinds, namespace, "--output=json").OK(t))))
	var documents strings.Builder
	for _, o := range list.Items {
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		if o.GetKind() == "Secret" && o.GetName() == contract.LinkName(linkID) {
			delete(o.Object, "data")
			o.Object["stringData"] = withoutAccess(t, Await(t, c, contract.Namespace, o.GetName(), Exists[corev1.Secret]))
		}
		text, err := yaml.Marshal(o.Object)
		Must(t, err)
		documents.WriteString("---\n" + string(text))
	}
	return documents.String()
}

// withoutAccess keeps the shape of a link's credentials, with a name in place of each server, CA and token.
func withoutAccess(t *testing.T, secret *corev1.Secret) map[string]string {
	ends := map[string]string{}
	for end, text := range secret.Data {
		var c contract.Credential
		Must(t, json.Unmarshal(text, &c))
		ends[end] = strings.NewReplacer(c.Endpoints[0], "@"+end+"-server", encoded(c.CA), "@"+end+"-ca", c.Token, "@"+end+"-token").Replace(string(text))
	}
	return ends
}
