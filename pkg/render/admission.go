package render

import (
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/steering"
)

// admission adds what steers this cluster's pods, when it is a home.
func (r *renderer) admission() {
	if len(link.From(r.Fleet, r.Cluster.Name)) == 0 {
		return
	}
	if r.Cluster.Admission == fleet.AdmissionPolicy {
		for _, policy := range steering.Policies(r.steeringRules(r.Cluster.Name)) {
			r.Add(&policy, &admissionv1.MutatingAdmissionPolicyBinding{
				ObjectMeta: policy.ObjectMeta,
				Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: policy.Name},
			})
		}
		return
	}

	site := webhookSiteOf(r.Fleet, r.Cluster)
	config := r.steering(r.Cluster, site)
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{
		Name: config.ConfigurationName(),
		// AKS would otherwise add to each namespaceSelector, and the reconciler would undo that without end.
		Annotations: map[string]string{"admissions.enforcer/disabled": "true"},
	}}
	switch {
	case config.External:
	case site.link == nil:
		configuration.Webhooks = steering.Webhooks(config, admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
			Namespace: contract.Namespace, Name: contract.AgentName, Port: new(int32(webhookServicePort)), Path: new(contract.WebhookPath(config.Home)),
		}})
	case config.Address == "":
		r.Errorf(r.Fleet.Cluster(site.cluster).Position, "Cluster %q needs an address, because it runs the webhook of %q, which runs no pods", site.cluster, config.Home)
	default:
		url := steering.URL(config.Address, strconv.Itoa(contract.WebhookNodePort), config.Home)
		configuration.Webhooks = steering.Webhooks(config, admissionv1.WebhookClientConfig{URL: &url})
	}
	r.Add(configuration)
	r.webhookWriter(config)
}
