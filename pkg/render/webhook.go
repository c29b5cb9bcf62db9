package render

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render/confine"
	"github.com/exclave-dev/exclave/pkg/render/link"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
	"github.com/exclave-dev/exclave/pkg/render/workloads"
)

const webhookServicePort = 443

// webhookSite is where a home's webhook runs.
type webhookSite struct {
	// cluster keeps its rules and its certificate. It is empty when the home has no webhook.
	cluster string
	// link is the link whose agent serves it, or nil when an agent at home does.
	link *fleet.Link
	// inHost is true when cluster is one of the home's hosts.
	inHost bool
}

// webhookSiteOf keeps a webhook at home if it can run there, so that admission
// depends on nobody else. Failing that, it prefers any agent to one in a host.
func webhookSiteOf(f *fleet.Fleet, home *fleet.Cluster) webhookSite {
	links := link.From(f, home.Name)
	if len(links) == 0 || home.Admission == fleet.AdmissionPolicy {
		return webhookSite{}
	}
	if home.RunsPods && slices.ContainsFunc(links, func(l fleet.Link) bool { return l.AgentCluster != "" }) {
		return webhookSite{cluster: home.Name}
	}
	for i, l := range links {
		if _, inHost := slices.BinarySearchFunc(links, l.AgentCluster, func(l fleet.Link, host string) int { return cmp.Compare(l.Host, host) }); !inHost {
			return webhookSite{cluster: cmp.Or(l.AgentCluster, home.Name), link: &links[i]}
		}
	}
	return webhookSite{cluster: links[0].AgentCluster, link: &links[0], inHost: true}
}

// webhookHomes returns the homes whose webhook's rules a cluster keeps.
func webhookHomes(f *fleet.Fleet, cluster string) []*fleet.Cluster {
	var homes []*fleet.Cluster
	for _, l := range link.At(f, cluster) {
		if len(homes) == 0 || homes[len(homes)-1].Name != l.Home {
			homes = append(homes, f.Cluster(l.Home))
		}
	}
	return slices.DeleteFunc(homes, func(home *fleet.Cluster) bool { return webhookSiteOf(f, home).cluster != cluster })
}

// webhookServer adds what this cluster's agent needs to serve webhooks, and
// returns how many replicas the webhook of this cluster itself needs.
func (r *renderer) webhookServer() (replicas int32) {
	homes := webhookHomes(r.Fleet, r.Cluster.Name)
	if len(homes) == 0 {
		return 0
	}
	var inPod, published bool
	for _, home := range homes {
		site := webhookSiteOf(r.Fleet, home)
		steering := r.steering(home, site)
		r.Add(steeringConfig(steering))
		if steering.External {
			continue // It reads these with its user's kubeconfig.
		}
		inPod, published = true, published || site.link != nil
		if site.link == nil {
			for _, l := range link.From(r.Fleet, home.Name) {
				replicas = max(replicas, r.Fleet.Peering(l.Peering).Agent.Replicas)
			}
		}
	}
	// The Secret is rendered empty, since the right to create one would give any account's token.
	meta := metav1.ObjectMeta{Namespace: contract.Namespace, Name: contract.WebhookName}
	r.Add(&corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeOpaque})
	if inPod {
		r.Add(webhookService(published))
		r.Grant(meta, rbac.SystemAccount(contract.AgentName), []rbacv1.PolicyRule{rbac.Allow(rbac.Read+"update", "", "secrets", contract.WebhookName)})
	}
	return replicas
}

func webhookService(published bool) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: contract.Namespace, Name: contract.AgentName},
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: workloads.PodsOf(contract.AgentName).MatchLabels,
			Ports: []corev1.ServicePort{{
				// By name, so that it leads to the pods of both releases during an upgrade.
				Name: "webhook", Protocol: corev1.ProtocolTCP, Port: webhookServicePort, TargetPort: intstr.FromString("webhook"),
			}},
		},
	}
	if published {
		service.Spec.Type, service.Spec.Ports[0].NodePort = corev1.ServiceTypeNodePort, contract.WebhookNodePort
	}
	return service
}

// webhookWriter lets whoever serves this home's webhook write its CA bundle,
// and keeps them from pointing it at anything more than it sees now.
func (r *renderer) webhookWriter(steering *contract.Steering) {
	account := contract.AgentName
	if steering.Link != "" {
		account = contract.LinkName(steering.Link)
	}
	meta := metav1.ObjectMeta{Name: contract.WebhookName}
	r.Grant(meta, rbac.SystemAccount(account), []rbacv1.PolicyRule{
		rbac.Allow(rbac.Read+"update "+rbac.Amend, admissionv1.GroupName, "mutatingwebhookconfigurations", steering.ConfigurationName()),
	})
	confine.Webhook(r.Set, meta, account, steering.External)
}
