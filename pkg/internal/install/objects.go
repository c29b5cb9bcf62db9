package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/state"
	"github.com/exclave-dev/exclave/pkg/render"
)

const (
	metricsPort, probePort, webhookPort = 8080, 8081, 9292

	gitDir     = "/var/run/exclave/git"
	webhookKey = "token"
	// ownerAnnotation, on the Deployment, holds the names of its fleet and cluster.
	ownerAnnotation = "exclave.dev/owner"
)

// Objects returns what is made in the cluster of that name, in the order of
// writing. The Secrets that hold credentials are not among them.
func (p *Plan) Objects(name string) ([]render.Object, error) {
	objects := []runtime.Object{systemNamespace(), &corev1.ServiceAccount{ObjectMeta: p.meta(contract.Namespace, accountName(p.Into))}}
	if p.serves(name) {
		// A cluster's manifests can be of any kind, and grant any right.
		objects = append(objects, &rbacv1.ClusterRoleBinding{
			ObjectMeta: p.meta("", accountName(p.Into)), Subjects: p.subjects(),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		})
	} else {
		objects = append(objects, p.kubeconfigReaders()...)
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
		secret := cluster.AddressOf(c).Secret
		namespace := cmp.Or(secret.Namespace, contract.Namespace)
		if roles[namespace] == nil {
			meta := p.meta(namespace, accountName(p.Into))
			roles[namespace] = &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}}}}
			objects = append(objects, roles[namespace], &rbacv1.RoleBinding{
				ObjectMeta: meta, Subjects: p.subjects(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
			})
		}
		rule := &roles[namespace].Rules[0]
		rule.ResourceNames = append(rule.ResourceNames, cmp.Or(secret.Name, cluster.KubeconfigSecretName(c.Name)))
	}
	return objects
}

func podSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: reconcilerName}}
}

func (p *Plan) service() *corev1.Service {
	ports := []corev1.ServicePort{{Name: "metrics", Port: metricsPort, TargetPort: intstr.FromString("metrics")}}
	if p.WebhookSecret != "" {
		ports = append(ports, corev1.ServicePort{Name: "git-webhook", Port: webhookPort, TargetPort: intstr.FromString("git-webhook")})
	}
	return &corev1.Service{ObjectMeta: p.meta(contract.Namespace, reconcilerName), Spec: corev1.ServiceSpec{Selector: podSelector().MatchLabels, Ports: ports}}
}

func (p *Plan) budget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: p.meta(contract.Namespace, reconcilerName), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: podSelector(), MaxUnavailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}

func (p *Plan) deployment() *appsv1.Deployment {
	template := contract.PodTemplate(reconcilerName, p.container(), p.Fleet.ImagePullSecrets)
	template.Spec.ServiceAccountName = accountName(p.Into)
	template.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	if secret := p.gitSecret(); secret != "" {
		template.Spec.Volumes = append(template.Spec.Volumes,
			corev1.Volume{Name: "git", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}})
	}
	deployment := &appsv1.Deployment{
		ObjectMeta: p.meta(contract.Namespace, reconcilerName),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: podSelector(), Template: template},
	}
	deployment.Annotations = map[string]string{ownerAnnotation: state.Owner(p.Fleet.Name, p.Into)}
	return deployment
}

func (p *Plan) container() corev1.Container {
	probe := func(path string, period int32) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("probes")}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: 6}
	}
	c := corev1.Container{
		Name: "reconciler", Image: p.Fleet.Image,
		Args: slices.Concat([]string{"reconcile", p.URL}, p.ReconcileFlags, p.SelectionFlags, []string{
			"--in-cluster=" + p.Into, fmt.Sprint("--metrics-addr=:", metricsPort), fmt.Sprint("--probe-addr=:", probePort),
		}),
		Env:            []corev1.EnvVar{{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}},
		Ports:          []corev1.ContainerPort{{Name: "metrics", ContainerPort: metricsPort}, {Name: "probes", ContainerPort: probePort}},
		VolumeMounts:   []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
		LivenessProbe:  probe("/healthz", 10),
		ReadinessProbe: probe("/readyz", 2),
		Resources:      corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("50m"), "memory": resource.MustParse("128Mi")}},
	}
	if p.gitSecret() != "" {
		c.Args = append(c.Args, "--git-credentials="+gitDir)
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "git", MountPath: gitDir, ReadOnly: true})
	}
	if p.WebhookSecret != "" {
		c.Args = append(c.Args, fmt.Sprint("--git-webhook-addr=:", webhookPort))
		c.Ports = append(c.Ports, corev1.ContainerPort{Name: "git-webhook", ContainerPort: webhookPort})
		c.Env = append(c.Env, corev1.EnvVar{Name: "EXCLAVE_GIT_WEBHOOK_SECRET", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: p.WebhookSecret}, Key: webhookKey},
		}})
	}
	for i, arg := range c.Args {
		// The kubelet expands $(NAME), and turns $$ into $.
		c.Args[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	return c
}

func encode(objects ...runtime.Object) ([]render.Object, error) {
	encoded := make([]render.Object, len(objects))
	for i, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		var u unstructured.Unstructured
		if u.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(object); err != nil {
			return nil, err
		}
		u.SetGroupVersionKind(kinds[0])
		delete(u.Object, "status")
		encoded[i] = render.Object{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), Generated: true}
		if encoded[i].JSON, err = json.Marshal(u.Object); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}
