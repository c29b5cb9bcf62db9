package kube

import (
	"net/http"

	"k8s.io/client-go/discovery"
	admissionregistrationv1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	admissionregistrationv1alpha1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1alpha1"
	admissionregistrationv1beta1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1beta1"
	internalv1alpha1 "k8s.io/client-go/kubernetes/typed/apiserverinternal/v1alpha1"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	appsv1beta1 "k8s.io/client-go/kubernetes/typed/apps/v1beta1"
	appsv1beta2 "k8s.io/client-go/kubernetes/typed/apps/v1beta2"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authenticationv1alpha1 "k8s.io/client-go/kubernetes/typed/authentication/v1alpha1"
	authenticationv1beta1 "k8s.io/client-go/kubernetes/typed/authentication/v1beta1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	authorizationv1beta1 "k8s.io/client-go/kubernetes/typed/authorization/v1beta1"
	autoscalingv1 "k8s.io/client-go/kubernetes/typed/autoscaling/v1"
	autoscalingv2 "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	batchv1beta1 "k8s.io/client-go/kubernetes/typed/batch/v1beta1"
	certificatesv1 "k8s.io/client-go/kubernetes/typed/certificates/v1"
	certificatesv1alpha1 "k8s.io/client-go/kubernetes/typed/certificates/v1alpha1"
	certificatesv1beta1 "k8s.io/client-go/kubernetes/typed/certificates/v1beta1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coordinationv1alpha2 "k8s.io/client-go/kubernetes/typed/coordination/v1alpha2"
	coordinationv1beta1 "k8s.io/client-go/kubernetes/typed/coordination/v1beta1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryv1 "k8s.io/client-go/kubernetes/typed/discovery/v1"
	discoveryv1beta1 "k8s.io/client-go/kubernetes/typed/discovery/v1beta1"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	eventsv1beta1 "k8s.io/client-go/kubernetes/typed/events/v1beta1"
	extensionsv1beta1 "k8s.io/client-go/kubernetes/typed/extensions/v1beta1"
	flowcontrolv1 "k8s.io/client-go/kubernetes/typed/flowcontrol/v1"
	flowcontrolv1beta1 "k8s.io/client-go/kubernetes/typed/flowcontrol/v1beta1"
	flowcontrolv1beta2 "k8s.io/client-go/kubernetes/typed/flowcontrol/v1beta2"
	flowcontrolv1beta3 "k8s.io/client-go/kubernetes/typed/flowcontrol/v1beta3"
	lifecyclev1alpha1 "k8s.io/client-go/kubernetes/typed/lifecycle/v1alpha1"
	networkingv1 "k8s.io/client-go/kubernetes/typed/networking/v1"
	networkingv1beta1 "k8s.io/client-go/kubernetes/typed/networking/v1beta1"
	nodev1 "k8s.io/client-go/kubernetes/typed/node/v1"
	nodev1alpha1 "k8s.io/client-go/kubernetes/typed/node/v1alpha1"
	nodev1beta1 "k8s.io/client-go/kubernetes/typed/node/v1beta1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	policyv1beta1 "k8s.io/client-go/kubernetes/typed/policy/v1beta1"
	rbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	rbacv1alpha1 "k8s.io/client-go/kubernetes/typed/rbac/v1alpha1"
	rbacv1beta1 "k8s.io/client-go/kubernetes/typed/rbac/v1beta1"
	resourcev1 "k8s.io/client-go/kubernetes/typed/resource/v1"
	resourcev1alpha3 "k8s.io/client-go/kubernetes/typed/resource/v1alpha3"
	resourcev1beta1 "k8s.io/client-go/kubernetes/typed/resource/v1beta1"
	resourcev1beta2 "k8s.io/client-go/kubernetes/typed/resource/v1beta2"
	schedulingv1 "k8s.io/client-go/kubernetes/typed/scheduling/v1"
	schedulingv1alpha3 "k8s.io/client-go/kubernetes/typed/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/client-go/kubernetes/typed/scheduling/v1beta1"
	storagev1 "k8s.io/client-go/kubernetes/typed/storage/v1"
	storagev1alpha1 "k8s.io/client-go/kubernetes/typed/storage/v1alpha1"
	storagev1beta1 "k8s.io/client-go/kubernetes/typed/storage/v1beta1"
	storagemigrationv1 "k8s.io/client-go/kubernetes/typed/storagemigration/v1"
	storagemigrationv1beta1 "k8s.io/client-go/kubernetes/typed/storagemigration/v1beta1"
	"k8s.io/client-go/rest"
)

// groups is a clientset that makes a group's client each time that it is asked for, which takes a few
// microseconds. client-go's own makes all of them at once, and keeps 25 KiB for as long as it lives.
type groups struct {
	config *rest.Config
	http   *http.Client
}

func group[T any](g groups, newClient func(*rest.Config, *http.Client) (T, error)) T {
	client, _ := newClient(g.config, g.http) // Client.over has made other clients from the same config.
	return client
}

func (g groups) Discovery() discovery.DiscoveryInterfaces {
	return group(g, discovery.NewDiscoveryClientForConfigAndClient)
}

func (g groups) AdmissionregistrationV1() admissionregistrationv1.AdmissionregistrationV1Interface {
	return group(g, admissionregistrationv1.NewForConfigAndClient)
}

func (g groups) AdmissionregistrationV1alpha1() admissionregistrationv1alpha1.AdmissionregistrationV1alpha1Interface {
	return group(g, admissionregistrationv1alpha1.NewForConfigAndClient)
}

func (g groups) AdmissionregistrationV1beta1() admissionregistrationv1beta1.AdmissionregistrationV1beta1Interface {
	return group(g, admissionregistrationv1beta1.NewForConfigAndClient)
}

func (g groups) InternalV1alpha1() internalv1alpha1.InternalV1alpha1Interface {
	return group(g, internalv1alpha1.NewForConfigAndClient)
}

func (g groups) AppsV1() appsv1.AppsV1Interface {
	return group(g, appsv1.NewForConfigAndClient)
}

func (g groups) AppsV1beta1() appsv1beta1.AppsV1beta1Interface {
	return group(g, appsv1beta1.NewForConfigAndClient)
}

func (g groups) AppsV1beta2() appsv1beta2.AppsV1beta2Interface {
	return group(g, appsv1beta2.NewForConfigAndClient)
}

func (g groups) AuthenticationV1() authenticationv1.AuthenticationV1Interface {
	return group(g, authenticationv1.NewForConfigAndClient)
}

func (g groups) AuthenticationV1alpha1() authenticationv1alpha1.AuthenticationV1alpha1Interface {
	return group(g, authenticationv1alpha1.NewForConfigAndClient)
}

func (g groups) AuthenticationV1beta1() authenticationv1beta1.AuthenticationV1beta1Interface {
	return group(g, authenticationv1beta1.NewForConfigAndClient)
}

func (g groups) AuthorizationV1() authorizationv1.AuthorizationV1Interface {
	return group(g, authorizationv1.NewForConfigAndClient)
}

func (g groups) AuthorizationV1beta1() authorizationv1beta1.AuthorizationV1beta1Interface {
	return group(g, authorizationv1beta1.NewForConfigAndClient)
}

func (g groups) AutoscalingV1() autoscalingv1.AutoscalingV1Interface {
	return group(g, autoscalingv1.NewForConfigAndClient)
}

func (g groups) AutoscalingV2() autoscalingv2.AutoscalingV2Interface {
	return group(g, autoscalingv2.NewForConfigAndClient)
}

func (g groups) BatchV1() batchv1.BatchV1Interface {
	return group(g, batchv1.NewForConfigAndClient)
}

func (g groups) BatchV1beta1() batchv1beta1.BatchV1beta1Interface {
	return group(g, batchv1beta1.NewForConfigAndClient)
}

func (g groups) CertificatesV1() certificatesv1.CertificatesV1Interface {
	return group(g, certificatesv1.NewForConfigAndClient)
}

func (g groups) CertificatesV1beta1() certificatesv1beta1.CertificatesV1beta1Interface {
	return group(g, certificatesv1beta1.NewForConfigAndClient)
}

func (g groups) CertificatesV1alpha1() certificatesv1alpha1.CertificatesV1alpha1Interface {
	return group(g, certificatesv1alpha1.NewForConfigAndClient)
}

func (g groups) CoordinationV1alpha2() coordinationv1alpha2.CoordinationV1alpha2Interface {
	return group(g, coordinationv1alpha2.NewForConfigAndClient)
}

func (g groups) CoordinationV1beta1() coordinationv1beta1.CoordinationV1beta1Interface {
	return group(g, coordinationv1beta1.NewForConfigAndClient)
}

func (g groups) CoordinationV1() coordinationv1.CoordinationV1Interface {
	return group(g, coordinationv1.NewForConfigAndClient)
}

func (g groups) CoreV1() corev1.CoreV1Interface {
	return group(g, corev1.NewForConfigAndClient)
}

func (g groups) DiscoveryV1() discoveryv1.DiscoveryV1Interface {
	return group(g, discoveryv1.NewForConfigAndClient)
}

func (g groups) DiscoveryV1beta1() discoveryv1beta1.DiscoveryV1beta1Interface {
	return group(g, discoveryv1beta1.NewForConfigAndClient)
}

func (g groups) EventsV1() eventsv1.EventsV1Interface {
	return group(g, eventsv1.NewForConfigAndClient)
}

func (g groups) EventsV1beta1() eventsv1beta1.EventsV1beta1Interface {
	return group(g, eventsv1beta1.NewForConfigAndClient)
}

func (g groups) ExtensionsV1beta1() extensionsv1beta1.ExtensionsV1beta1Interface {
	return group(g, extensionsv1beta1.NewForConfigAndClient)
}

func (g groups) FlowcontrolV1() flowcontrolv1.FlowcontrolV1Interface {
	return group(g, flowcontrolv1.NewForConfigAndClient)
}

func (g groups) FlowcontrolV1beta1() flowcontrolv1beta1.FlowcontrolV1beta1Interface {
	return group(g, flowcontrolv1beta1.NewForConfigAndClient)
}

func (g groups) FlowcontrolV1beta2() flowcontrolv1beta2.FlowcontrolV1beta2Interface {
	return group(g, flowcontrolv1beta2.NewForConfigAndClient)
}

func (g groups) FlowcontrolV1beta3() flowcontrolv1beta3.FlowcontrolV1beta3Interface {
	return group(g, flowcontrolv1beta3.NewForConfigAndClient)
}

func (g groups) LifecycleV1alpha1() lifecyclev1alpha1.LifecycleV1alpha1Interface {
	return group(g, lifecyclev1alpha1.NewForConfigAndClient)
}

func (g groups) NetworkingV1() networkingv1.NetworkingV1Interface {
	return group(g, networkingv1.NewForConfigAndClient)
}

func (g groups) NetworkingV1beta1() networkingv1beta1.NetworkingV1beta1Interface {
	return group(g, networkingv1beta1.NewForConfigAndClient)
}

func (g groups) NodeV1() nodev1.NodeV1Interface {
	return group(g, nodev1.NewForConfigAndClient)
}

func (g groups) NodeV1alpha1() nodev1alpha1.NodeV1alpha1Interface {
	return group(g, nodev1alpha1.NewForConfigAndClient)
}

func (g groups) NodeV1beta1() nodev1beta1.NodeV1beta1Interface {
	return group(g, nodev1beta1.NewForConfigAndClient)
}

func (g groups) PolicyV1() policyv1.PolicyV1Interface {
	return group(g, policyv1.NewForConfigAndClient)
}

func (g groups) PolicyV1beta1() policyv1beta1.PolicyV1beta1Interface {
	return group(g, policyv1beta1.NewForConfigAndClient)
}

func (g groups) RbacV1() rbacv1.RbacV1Interface {
	return group(g, rbacv1.NewForConfigAndClient)
}

func (g groups) RbacV1beta1() rbacv1beta1.RbacV1beta1Interface {
	return group(g, rbacv1beta1.NewForConfigAndClient)
}

func (g groups) RbacV1alpha1() rbacv1alpha1.RbacV1alpha1Interface {
	return group(g, rbacv1alpha1.NewForConfigAndClient)
}

func (g groups) ResourceV1() resourcev1.ResourceV1Interface {
	return group(g, resourcev1.NewForConfigAndClient)
}

func (g groups) ResourceV1beta2() resourcev1beta2.ResourceV1beta2Interface {
	return group(g, resourcev1beta2.NewForConfigAndClient)
}

func (g groups) ResourceV1beta1() resourcev1beta1.ResourceV1beta1Interface {
	return group(g, resourcev1beta1.NewForConfigAndClient)
}

func (g groups) ResourceV1alpha3() resourcev1alpha3.ResourceV1alpha3Interface {
	return group(g, resourcev1alpha3.NewForConfigAndClient)
}

func (g groups) SchedulingV1alpha3() schedulingv1alpha3.SchedulingV1alpha3Interface {
	return group(g, schedulingv1alpha3.NewForConfigAndClient)
}

func (g groups) SchedulingV1beta1() schedulingv1beta1.SchedulingV1beta1Interface {
	return group(g, schedulingv1beta1.NewForConfigAndClient)
}

func (g groups) SchedulingV1() schedulingv1.SchedulingV1Interface {
	return group(g, schedulingv1.NewForConfigAndClient)
}

func (g groups) StorageV1beta1() storagev1beta1.StorageV1beta1Interface {
	return group(g, storagev1beta1.NewForConfigAndClient)
}

func (g groups) StorageV1() storagev1.StorageV1Interface {
	return group(g, storagev1.NewForConfigAndClient)
}

func (g groups) StorageV1alpha1() storagev1alpha1.StorageV1alpha1Interface {
	return group(g, storagev1alpha1.NewForConfigAndClient)
}

func (g groups) StoragemigrationV1() storagemigrationv1.StoragemigrationV1Interface {
	return group(g, storagemigrationv1.NewForConfigAndClient)
}

func (g groups) StoragemigrationV1beta1() storagemigrationv1beta1.StoragemigrationV1beta1Interface {
	return group(g, storagemigrationv1beta1.NewForConfigAndClient)
}
