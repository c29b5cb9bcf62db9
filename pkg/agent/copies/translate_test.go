package copies

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/must"
)

func TestNeeds(t *testing.T) {
	pod := must.Parse[corev1.Pod](t, `
spec:
  serviceAccountName: default
  imagePullSecrets: [{name: pull}, {name: default-dockercfg-x7k2p}]
  volumes:
    - {name: a, csi: {driver: d, nodePublishSecretRef: {name: csi}}}
    - {name: b, projected: {sources: [{secret: {name: projected}}, {configMap: {name: openshift-service-ca.crt}}]}}
  initContainers: [{name: c, envFrom: [{secretRef: {name: init}}]}]
  ephemeralContainers: [{name: d, env: [{name: E, valueFrom: {configMapKeyRef: {name: debug, key: k}}}]}]`)
	for access, want := range map[contract.APIAccess]string{
		contract.APIAccessHome: "[exclave-default pull csi projected exclave-home-openshift-service-ca.crt init debug]",
		contract.APIAccessHost: "[exclave-default pull csi projected init debug]",
	} {
		var names []string
		for _, k := range needs(pod, access) {
			name := k.hostName(&contract.Offload{APIAccess: access})
			if names = append(names, name); k.Kind.homeName(name) != k.Name {
				t.Errorf("%s comes back as %s", k.Name, k.Kind.homeName(name))
			}
		}
		if got := fmt.Sprint(names); got != want {
			t.Errorf("under %s it needs %s", access, got)
		}
	}
}

func TestAnAccountsTokenCrossesOnlyForHomeAccess(t *testing.T) {
	k := key{coreKind(secretKind), "shop", "token"}
	home := must.Parse[unstructured.Unstructured](t, `{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, data: {token: eA==},
  metadata: {uid: u, labels: {exclave.dev/fleet: f}, annotations: {kubernetes.io/service-account.name: admin}}}`)
	host, err := translate("id", &contract.Offload{HostNamespace: "hq-shop", APIAccess: contract.APIAccessHome}, k, home)
	if diff := cmp.Diff(must.Parse[unstructured.Unstructured](t, `{apiVersion: v1, kind: Secret, type: Opaque, data: {token: eA==}, metadata: {namespace: hq-shop, name: token,
  labels: {exclave.dev/link: id, exclave.dev/namespace: shop, exclave.dev/copy: "true"}, annotations: {exclave.dev/home-uid: u}}}`), host); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := translate("id", &contract.Offload{APIAccess: contract.APIAccessNone}, k, home); err == nil {
		t.Error("it crosses under apiAccess: None")
	}
}

func TestAnAccountKeepsTheSecretsThatItsHostInjects(t *testing.T) {
	k := key{coreKind(accountKind), "shop", "worker"}
	wanted, err := translate("id", &contract.Offload{}, k, must.Parse[unstructured.Unstructured](t, "{apiVersion: v1, kind: ServiceAccount, secrets: [{name: homes}]}"))
	if err != nil || wanted.Object["secrets"] != nil {
		t.Fatal(wanted, err)
	}
	existing := wanted.DeepCopy()
	existing.Object["imagePullSecrets"] = []any{map[string]any{"name": "worker-dockercfg-abcde"}}
	if next := updated(k.Kind, existing, wanted); next != nil {
		t.Errorf("it would become %v", next)
	}
}
