package render

import (
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/admission"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

// admission adds what steers this cluster's pods, when it is a home.
func (r *renderer) admission() {
	if len(linksFrom(r.Fleet, r.cluster.Name)) == 0 {
		return
	}
	if r.cluster.Admission == fleet.AdmissionPolicy {
		for _, policy := range admission.Policies(r.steeringRules(r.cluster.Name)) {
			r.add(&policy, &admissionv1.MutatingAdmissionPolicyBinding{
				ObjectMeta: policy.ObjectMeta,
				Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: policy.Name},
			})
		}
		return
	}

	site := webhookSiteOf(r.Fleet, r.cluster)
	steering := r.steering(r.cluster, site)
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: steering.ConfigurationName()}}
	switch {
	case steering.External:
	case site.link == nil:
		configuration.Webhooks = admission.Webhooks(steering, admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
			Namespace: contract.Namespace, Name: contract.AgentName, Port: new(int32(webhookServicePort)), Path: new(contract.WebhookPath(steering.Home)),
		}})
	case steering.Address == "":
		r.errorf(r.Fleet.Cluster(site.cluster).Position, "Cluster %q needs an address, because it runs the webhook of %q, which runs no pods", site.cluster, steering.Home)
	default:
		url := admission.URL(steering.Address, strconv.Itoa(contract.WebhookNodePort), steering.Home)
		configuration.Webhooks = admission.Webhooks(steering, admissionv1.WebhookClientConfig{URL: &url})
	}
	r.add(configuration)
	r.webhookWriter(steering)
}

// linksFrom returns a home's links.
func linksFrom(f *fleet.Fleet, home string) []fleet.Link {
	from := func(name string) int {
		i, _ := slices.BinarySearchFunc(f.Links, name, func(l fleet.Link, name string) int { return strings.Compare(l.Home, name) })
		return i
	}
	return f.Links[from(home):from(home+"\x00")]
}

// steeringRules returns a rule for each of a home's policies that covers a namespace.
func (r *renderer) steeringRules(home string) []contract.SteeringRule {
	carriers := map[string][]fleet.Link{}
	for _, l := range linksFrom(r.Fleet, home) {
		for _, policy := range l.Policies {
			carriers[policy] = append(carriers[policy], l)
		}
	}
	var rules []contract.SteeringRule
	for i := range r.Fleet.Policies {
		p := &r.Fleet.Policies[i]
		if p.Home != home || len(r.namespacesOf(p)) == 0 {
			continue
		}
		rule := contract.SteeringRule{
			Policy:          p.Name,
			Namespaces:      r.namespacesOf(p),
			PodSelector:     p.PodSelector,
			Placement:       contract.Placement(p.Placement),
			KeepTogether:    p.KeepTogether,
			OnDisconnect:    contract.OnDisconnect(p.OnDisconnect),
			RescheduleAfter: p.RescheduleAfter,
			Scheduling:      contract.SchedulingHome,
		}
		if links := carriers[p.Name]; len(links) == 1 {
			rule.Scheduling = contract.Scheduling(r.Fleet.Peering(links[0].Peering).Scheduling)
			if p.Placement == fleet.HostsOnly && p.APIAccess == fleet.APIAccessHome {
				rule.ServedBy = contract.LinkID(home, links[0].Host)
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (r *renderer) steering(home *fleet.Cluster, site webhookSite) *contract.Steering {
	s := &contract.Steering{Version: contract.SteeringVersion, Home: home.Name, Rules: r.steeringRules(home.Name)}
	if site.link != nil {
		s.Link, s.External, s.Optional = contract.LinkID(home.Name, site.link.Host), site.link.AgentCluster == "", site.inHost
		if !s.External {
			s.Address = r.Fleet.Cluster(site.cluster).Address
		}
	}
	return s
}

func steeringConfig(s *contract.Steering) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: contract.Namespace,
			Name:      contract.SteeringName(s.Home),
			Labels:    map[string]string{contract.ConfigLabel: contract.SteeringConfig},
		},
		Data: map[string]string{contract.SteeringKey: contract.ConfigText(s)},
	}
}
