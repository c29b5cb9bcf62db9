package install

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
)

func podSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{contract.NameLabel: reconcilerName}}
}

func (p *Plan) service() *corev1.Service {
	ports := []corev1.ServicePort{{Name: "metrics", Port: metricsPort, TargetPort: intstr.FromString("metrics")}}
	if p.WebhookSecret != "" {
		ports = append(ports, corev1.ServicePort{Name: "git-webhook", Port: webhookPort, TargetPort: intstr.FromString("git-webhook")})
	}
	if p.UISecret != "" {
		ports = append(ports, corev1.ServicePort{Name: "ui", Port: uiPort, TargetPort: intstr.FromString("ui")})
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
	if secret := p.sourceSecret(); secret != "" {
		template.Spec.Volumes = append(template.Spec.Volumes,
			corev1.Volume{Name: "sources", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}})
	}
	p.mountKeys(&template.Spec)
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
		Resources:      corev1.ResourceRequirements{Requests: requestsFor(len(p.served))},
	}
	if p.gitSecret() != "" {
		c.Args = append(c.Args, "--git-credentials="+gitDir)
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "git", MountPath: gitDir, ReadOnly: true})
	}
	// The cache of sources needs a folder that can be written.
	c.Env = append(c.Env, corev1.EnvVar{Name: "XDG_CACHE_HOME", Value: "/tmp/cache"})
	if p.sourceSecret() != "" {
		c.Args = append(c.Args, "--source-credentials="+sourcesDir)
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "sources", MountPath: sourcesDir, ReadOnly: true})
	}
	if p.WebhookSecret != "" {
		c.Args = append(c.Args, fmt.Sprint("--git-webhook-addr=:", webhookPort))
		c.Ports = append(c.Ports, corev1.ContainerPort{Name: "git-webhook", ContainerPort: webhookPort})
		c.Env = append(c.Env, tokenVariable("EXCLAVE_GIT_WEBHOOK_SECRET", p.WebhookSecret))
	}
	if p.UISecret != "" {
		c.Args = append(c.Args, fmt.Sprint("--ui-addr=:", uiPort))
		c.Ports = append(c.Ports, corev1.ContainerPort{Name: "ui", ContainerPort: uiPort})
		c.Env = append(c.Env, tokenVariable(contract.UITokenVariable, p.UISecret))
	}
	for i, arg := range c.Args {
		// The kubelet expands $(NAME), and turns $$ into $.
		c.Args[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	return c
}

// requestsFor is what a replica needs for small clusters once the other has gone, and it serves them all.
// It grows by the hundred, so that installing one more cluster seldom restarts the pods.
func requestsFor(clusters int) corev1.ResourceList {
	hundreds := int64(clusters / 100)
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(50+20*hundreds, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity((128+64*hundreds)<<20, resource.BinarySI),
	}
}

func tokenVariable(name, secret string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: tokenKey},
	}}
}
