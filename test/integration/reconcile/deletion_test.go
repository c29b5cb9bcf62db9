package reconcile_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func ownedVolumes(s *scene) {
	const disk = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	ownedBy := func(apiVersion, kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, kind, name, s.field(kind+"/"+name, "{.metadata.uid}"))
	}
	custom := func(kind, name string) string {
		return fmt.Sprintf("{apiVersion: example.com/v1, kind: %s, metadata: {name: %s, namespace: NS}}", kind, name)
	}
	queue := strings.Replace(workload("queue", "replicas: 0, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: disk}, "+disk+"}]",
		"containers: [{name: c, image: 'queue:1'}]"), "Deployment", "StatefulSet", 1)
	s.a.Apply(s, definition("stores", "Store"))
	s.deploy("", definition("databases", "Database"), custom("Database", "orders"), queue, custom("Store", "full"), custom("Store", "empty"),
		strings.Replace(definition("topics", "Topic"), "metadata: {", "metadata: {annotations: {helm.sh/resource-policy: keep}, ", 1), custom("Topic", "events"))
	s.exclave("apply").OK(s)
	s.a.Apply(s, s.own(core("ConfigMap", "between", ownedBy("example.com/v1", "Store", "full"), "")))
	s.a.Apply(s, s.own(core("PersistentVolumeClaim", "data", ownedBy("v1", "ConfigMap", "between"), disk)))

	s.deploy("")
	held := []string{"Database volumes/orders", "StatefulSet volumes/queue", "Store volumes/full"}
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, "hold   "+held[0], "hold   "+held[1], "hold   "+held[2]+": deleting it deletes the claim volumes/data", "prune  Store volumes/empty")
	s.expect(s.exclave("apply").OK(s), "1 deleted")
	s.expect(s.exclave("status").OK(s), held...)
	s.exclave("apply").OK(s)
	s.expectThere("topic/events", "database/orders", "statefulset/queue", "store/full", "pvc/data")

	s.deploy("prune: Always")
	s.exclave("apply").OK(s)
	s.awaitGone("crd/databases.example.com", "statefulset/queue", "store/full")
}

func operatorGoesLast(s *scene) {
	rights := func(name string) string {
		return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s, namespace: NS}, rules: [{apiGroups: [example.com], resources: [brokers], verbs: [update]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: NS},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}`, name)
	}
	idle := func(name, account string) string {
		return workload(name, "replicas: 0", "serviceAccountName: "+account+", containers: [{name: c, image: 'operator:1'}]")
	}
	later := []string{idle("second", "second"), rights("second"), idle("unrelated", "default")}
	revision := s.deploy("prune: Always", append(later, definition("brokers", "Broker"), idle("operator", "operator"), rights("operator"), rights("revoked"),
		core("ServiceAccount", "operator", "", ""), "{apiVersion: example.com/v1, kind: Broker, metadata: {name: main, namespace: NS}}")...)
	s.reconcile()
	s.awaitReady(revision, s.a)
	s.kubectl("patch", "broker", "main", "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/cleanup"]}}`)

	s.deploy("prune: Always", later...)
	s.awaitStatus("Broker operator/main", "example.com/cleanup")
	s.awaitGone("rolebinding/revoked", "role/revoked")
	s.deploy("prune: Always")
	s.awaitGone("deployment/unrelated")
	operators := []string{"deployment/operator", "serviceaccount/operator", "role/operator", "rolebinding/operator", "deployment/second", "crd/brokers.example.com"}
	s.expectThere(operators...)

	s.kubectl("patch", "broker", "main", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	s.awaitGone(operators...)
}

func generatedConfig(s *scene) {
	release := func(config string) []string {
		return []string{
			core("ConfigMap", config, "", ""),
			workload("web", "", "containers: [{name: c, image: 'web:"+config+"', envFrom: [{configMapRef: {name: "+config+"}}]}]"),
		}
	}
	becomeReady := func(config string) {
		s.kubectl("patch", "pod", s.pendingPod("web:"+config), "--subresource=status", "-p", `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	}
	revision := s.deploy("", release("conf-1")...)
	s.reconcile()
	becomeReady("conf-1")
	s.awaitReady(revision, s.a)

	s.deploy("", release("conf-2")...)
	s.awaitStatus("ConfigMap generated-config/conf-1: the ReplicaSet web-")
	s.expectThere("configmap/conf-1")
	becomeReady("conf-2")
	s.awaitGone("configmap/conf-1")

	s.deploy("")
	s.awaitGone("configmap/conf-2")
}

func restoredFromBackup(s *scene) {
	revision := s.deploy("", core("ConfigMap", "lost", "", "data: {value: precious}"))
	s.reconcile()
	s.awaitReady(revision, s.a)
	backup := s.get(s.a, "lost")
	s.deploy("")
	s.awaitGone("configmap/lost")

	began := time.Now()
	backup.ResourceVersion, backup.UID = "", ""
	_, err := s.a.Clientset.CoreV1().ConfigMaps(s.name).Create(s.Context(), backup, metav1.CreateOptions{})
	s.must(err)
	// Creating it gave its fields to the creator, so a backup tool puts the managers back.
	managers, err := json.Marshal(backup.ManagedFields)
	s.must(err)
	s.patch(s.a, "velero", "lost", `{"metadata":{"managedFields":`+string(managers)+`}}`)
	s.must(equal(s.get(s.a, "lost").ManagedFields[0].Manager, "exclave"))
	s.rest(s.a, began)
	s.expectValue(s.a, "lost", "precious")
}

func oneUndeletable(s *scene) {
	s.a.Apply(s, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-deleting},
 spec: {matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [DELETE], resources: [deployments]}]},
  validations: [{expression: "oldObject.metadata.name != 'stuck'", message: not this one}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-deleting}, spec: {policyName: no-deleting, validationActions: [Deny]}}`)
	role := func(name string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: " + name + ", namespace: NS}}"
	}
	s.deploy("", workload("stuck", "replicas: 0", "containers: [{name: c, image: 'web:1'}]"), role("first"), role("second"), core("ServiceAccount", "robot", "", ""))
	s.exclave("apply").OK(s)
	s.eventually("the policy", func() error {
		return has(s.a.Kubectl(s, "-n", s.name, "delete", "deployment", "stuck", "--dry-run=server", "--wait=false").Stderr, "not this one")
	})
	s.deploy("", role("second"))
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "Deployment undeletable/stuck: cannot be pruned", "not this one", "2 deleted")
	s.awaitGone("role/first", "serviceaccount/robot")

	// Nor does a manifest that is refused keep a right alive.
	s.deploy("", core("Service", "broken", "", "spec: {ports: [{port: 0}]}"))
	s.exclave("apply").Exits(s, 1)
	s.awaitGone("role/second")
}

// kindThatHangs puts a proxy before the API server that never answers a request for one kind.
func kindThatHangs(s *scene) {
	upstream, err := url.Parse(s.a.ExclaveConfig.Host)
	s.must(err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	forward.Transport, err = rest.TransportFor(s.a.ExclaveConfig)
	s.must(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/limitranges") {
			<-r.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	s.Cleanup(proxy.Close)
	kubeconfig := s.editKubeconfig(filepath.Join(s.TempDir(), "config"), func(config *clientcmdapi.Config) {
		*config.Clusters[config.Contexts["a"].Cluster] = clientcmdapi.Cluster{Server: proxy.URL}
	})
	s.deploy("", core("LimitRange", "silent", "", "spec: {limits: []}"))
	s.reconcile("--kubeconfig", kubeconfig)
	s.awaitValue(s.a, "anchor", "here")
	s.awaitStatus("LimitRange unwatched/silent: the cluster has not answered")
	s.delete(s.a, "anchor")
	s.awaitValue(s.a, "anchor", "here")
}
