package reconcile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// namesAsTheServerChecksThem gives the same objects to validate and, as a dry run, to an API server.
func namesAsTheServerChecksThem(t *testing.T, l *lab.Lab) {
	const (
		pod      = `template: {metadata: {labels: {a: b}}, spec: {restartPolicy: %s, containers: [{name: a, image: a}]}}`
		selector = "selector: {matchLabels: {a: b}}, "
	)
	workload, job := "spec: {"+selector+fmt.Sprintf(pod, "Always")+"}", "spec: {"+fmt.Sprintf(pod, "Never")+"}"
	kinds := []struct{ apiVersion, kind, path, rest string }{
		{"v1", "ConfigMap", "namespaces/default/configmaps", ""},
		{"v1", "Namespace", "namespaces", ""},
		{"v1", "ServiceAccount", "namespaces/default/serviceaccounts", ""},
		{"v1", "Service", "namespaces/default/services", "spec: {clusterIP: None}"},
		{"v1", "PersistentVolumeClaim", "namespaces/default/persistentvolumeclaims", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}"},
		{"v1", "PersistentVolume", "persistentvolumes", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1}, hostPath: {path: /a}}"},
		{"v1", "LimitRange", "namespaces/default/limitranges", ""},
		{"v1", "ResourceQuota", "namespaces/default/resourcequotas", ""},
		{"apps/v1", "Deployment", "namespaces/default/deployments", workload},
		{"apps/v1", "DaemonSet", "namespaces/default/daemonsets", workload},
		{"apps/v1", "StatefulSet", "namespaces/default/statefulsets", workload},
		{"batch/v1", "Job", "namespaces/default/jobs", job},
		{"batch/v1", "CronJob", "namespaces/default/cronjobs", "spec: {schedule: '@daily', jobTemplate: {" + job + "}}"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", "namespaces/default/horizontalpodautoscalers", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}"},
		{"policy/v1", "PodDisruptionBudget", "namespaces/default/poddisruptionbudgets", ""},
		{"rbac.authorization.k8s.io/v1", "Role", "namespaces/default/roles", ""},
		{"rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", ""},
		{"networking.k8s.io/v1", "NetworkPolicy", "namespaces/default/networkpolicies", ""},
		{"networking.k8s.io/v1", "IngressClass", "ingressclasses", "spec: {controller: example.com/a}"},
		{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", ""},
		{"storage.k8s.io/v1", "StorageClass", "storageclasses", "provisioner: example.com/a"},
		{"storage.k8s.io/v1", "CSIDriver", "csidrivers", ""},
		{"node.k8s.io/v1", "RuntimeClass", "runtimeclasses", "handler: a"},
		{"coordination.k8s.io/v1", "Lease", "namespaces/default/leases", ""},
		{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", ""},
	}
	type object struct{ path, text string }
	var objects []object
	for _, k := range kinds {
		path := "/apis/" + k.apiVersion + "/" + k.path
		if k.apiVersion == "v1" {
			path = "/api/v1/" + k.path
		}
		for _, name := range []string{"web", "web.v1", "Web", "web:read", "web_1", "web-", "a/b", "${NAME}", strings.Repeat("a", 53), strings.Repeat("a", 64), strings.Repeat("a", 254)} {
			objects = append(objects, object{path, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q}, %s}", k.apiVersion, k.kind, name, k.rest)})
		}
	}
	for i, rest := range []string{
		`labels: {example.com/A_b: ""}}`, `labels: {Example.com/a: b}}`, `labels: {a/b/c: d}}`, `labels: {a: "${VERSION}"}}`, `labels: {a: 1.0.0+1}}`,
		`annotations: {Example.com/a: "b c"}}`, `annotations: {"a:b": c}}`, `annotations: {a: ` + strings.Repeat("a", 256<<10) + `}}`,
		`}, data: {.A_b-c: d}`, `}, data: {a/b: c}`, `}, binaryData: {"a b": YQ==}`,
	} {
		objects = append(objects, object{"/api/v1/namespaces/default/configmaps", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d, %s}", i, rest)})
	}
	objects = append(objects, object{"/apis/rbac.authorization.k8s.io/v1/clusterroles", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a, namespace: "${NAMESPACE}"}}`})

	dir, manifests := t.TempDir(), strings.Builder{}
	for _, o := range objects {
		manifests.WriteString("--- " + o.text + "\n")
	}
	must.Succeed(t, os.Mkdir(filepath.Join(dir, "clusters"), 0o700))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "all.yaml"), []byte(manifests.String()), 0o600))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "clusters/fleet.yaml"), []byte(`--- {apiVersion: exclave.dev/v1alpha1, kind: Fleet, metadata: {name: names}}
--- {apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {manifests: [all.yaml]}}`), 0o600))
	var validation struct {
		Problems []struct {
			Line    int
			Warning bool
		}
	}
	must.Succeed(t, json.Unmarshal([]byte(l.Exclave(t, "validate", dir, "-o", "json").Exits(t, 1).Stdout), &validation))
	refused := map[int]bool{}
	for _, problem := range validation.Problems {
		refused[problem.Line] = refused[problem.Line] || !problem.Warning
	}
	for i, o := range objects {
		body, err := yaml.YAMLToJSON([]byte(o.text))
		must.Succeed(t, err)
		err = l.Clusters[0].Clientset.CoreV1().RESTClient().Post().AbsPath(o.path).Param("dryRun", "All").
			SetHeader("Content-Type", "application/json").Body(body).Do(t.Context()).Error()
		if err != nil && !apierrors.IsInvalid(err) || refused[i+1] != (err != nil) {
			t.Errorf("%.150s\nvalidate refuses it: %t; the server says: %.200v", o.text, refused[i+1], err)
		}
	}
}
