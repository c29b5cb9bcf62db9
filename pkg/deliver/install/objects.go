package install

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	metricsPort, probePort, uiPort, webhookPort = 8080, 8081, 8082, 9292

	gitDir     = "/var/run/exclave/git"
	sourcesDir = "/var/run/exclave/sources"
	tokenKey   = "token"
	// ownerAnnotation, on the Deployment, holds the names of its fleet and cluster.
	ownerAnnotation = "exclave.dev/owner"
)

// Objects returns what is made in the cluster of that name, in the order of
// writing. The Secrets that hold credentials are not among them.
func (p *Plan) Objects(name string) ([]object.Object, error) {
	objects := []runtime.Object{systemNamespace(), &corev1.ServiceAccount{ObjectMeta: p.meta(contract.Namespace, accountName(p.Into))}}
	if p.serves(name) {
		// A cluster's manifests can be of any kind and grant any right, and an App may name any account to impersonate.
		objects = append(objects, &rbacv1.ClusterRoleBinding{
			ObjectMeta: p.meta("", accountName(p.Into)), Subjects: p.subjects(),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		})
	} else {
		objects = append(objects, p.kubeconfigReaders()...)
	}
	if name == p.Into && p.Keys.Signers != nil {
		objects = append(objects, p.signers())
	}
	if name == p.Into {
		objects = append(objects, p.service(), p.budget(), p.deployment())
	} else {
		objects = append(objects, p.tokenSecret())
	}
	return encode(objects...)
}

func systemNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: contract.Namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
}

func (p *Plan) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{installLabel: p.Into, contract.NameLabel: reconcilerName}}
}

func (p *Plan) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: contract.Namespace, Name: accountName(p.Into)}}
}

// tokenSecret asks for a token that lasts until the Secret is deleted.
func (p *Plan) tokenSecret() *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: p.meta(contract.Namespace, accountName(p.Into)), Type: corev1.SecretTypeServiceAccountToken}
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: accountName(p.Into)}
	return secret
}

// kubeconfigReaders is all the rights that reconcilers have in a cluster that they run in and do not serve.
func (p *Plan) kubeconfigReaders() []runtime.Object {
	var objects []runtime.Object
	roles := map[string]*rbacv1.Role{}
	for _, c := range p.served {
		secret := kube.AddressOf(c).Secret
		namespace := cmp.Or(secret.Namespace, contract.Namespace)
		if roles[namespace] == nil {
			meta := p.meta(namespace, accountName(p.Into))
			roles[namespace] = &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}}}}
			objects = append(objects, roles[namespace], &rbacv1.RoleBinding{
				ObjectMeta: meta, Subjects: p.subjects(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
			})
		}
		rule := &roles[namespace].Rules[0]
		rule.ResourceNames = append(rule.ResourceNames, cmp.Or(secret.Name, kube.KubeconfigSecretName(c.Name)))
	}
	return objects
}

func encode(objects ...runtime.Object) ([]object.Object, error) {
	encoded := make([]object.Object, len(objects))
	for i, obj := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		if err != nil {
			return nil, err
		}
		var u unstructured.Unstructured
		u.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return nil, err
		}
		u.SetGroupVersionKind(kinds[0])
		delete(u.Object, "status")
		encoded[i] = object.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), Generated: true}
		encoded[i].JSON, err = json.Marshal(u.Object)
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}
