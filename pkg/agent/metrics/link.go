package metrics

import (
	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/agent/streams"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
)

func collectLink(link sink, facts *Facts) {
	config, state := facts.Config, string(facts.Config.Host.State)
	if config.Leaving {
		state = "Leaving"
	}
	status, readyNodes := report.BorneOut(facts.Status, facts.Nodes)
	link.gauge("exclave_link_up", "1 if a link is Ready.", one(status.Ready))
	link.with("peering", config.Peering).with("state", state).gauge("exclave_link_info", "A link's Peering, and its host's state or Leaving.", 1)
	link.gauge("exclave_link_nodes", "A link's virtual nodes.", float64(len(facts.Nodes)))
	link.gauge("exclave_link_ready_nodes", "A link's virtual nodes that are Ready.", float64(readyNodes))

	const credential, credentialHelp = "exclave_link_credential_expiry_timestamp_seconds", "When the link's token for one end expires, if it does."
	link.with("end", "home").timestamp(credential, credentialHelp, status.Expires.HomeCredential)
	link.with("end", "host").timestamp(credential, credentialHelp, status.Expires.HostCredential)
	link.timestamp("exclave_link_certificate_expiry_timestamp_seconds", "When the kubelet port's certificate expires.", status.Expires.Certificate)
	if status.Usage == nil {
		return
	}
	for _, r := range report.Resources(status.Usage.Requested, config.Quota, facts.Nodes) {
		resource := link.with("resource", string(r.Name))
		if r.Quota != nil {
			resource.gauge("exclave_link_quota", "The Peering's quota, in cores, bytes or units.", r.Quota.AsFloat64Slow())
		}
		if r.Capacity != nil {
			resource.gauge("exclave_link_capacity", "What the virtual nodes offer the link's pods, in cores, bytes or units.", r.Capacity.AsFloat64Slow())
		}
	}
	for _, namespace := range status.Usage.Namespaces {
		// Prometheus gives the label "namespace" to the agent's own.
		collectNamespace(link.with("home_namespace", namespace.Name), namespace.Usage)
	}
	collectLongestWaits(link, status.Usage.Waiting)
}

func collectNamespace(namespace sink, usage contract.Usage) {
	namespace.gauge("exclave_link_pods_running", "Pods that run in the host.", float64(usage.Pods.Running))
	for _, count := range usage.Pods.Reasons {
		reason := namespace.with("reason", count.Reason)
		if count.State == contract.PodUnplaced {
			reason.gauge("exclave_link_pods_unplaced", "Pods with no host yet. Each link that could take one counts it.", float64(count.Pods))
		} else {
			reason.gauge("exclave_link_pods_waiting", "Pods that have this host, and do not run yet.", float64(count.Pods))
		}
	}
	for name, amount := range usage.Requested {
		namespace.with("resource", string(name)).gauge("exclave_link_requested", "What pods and claims in the host ask for, in cores, bytes or units.", amount.AsFloat64Slow())
	}
}

// collectLongestWaits is given the oldest pods first.
func collectLongestWaits(link sink, waiting []contract.PodReport) {
	sent := map[contract.ReasonCount]bool{}
	for _, pod := range waiting {
		if kind := (contract.ReasonCount{State: pod.State, Reason: pod.Reason}); !sent[kind] {
			sent[kind] = true
			link.with("state", string(pod.State)).with("reason", pod.Reason).
				timestamp("exclave_link_oldest_waiting_pod_timestamp_seconds", "When the oldest pod that waits for a reason was made.", pod.Since)
		}
	}
}

func collectStreams(link sink, config *contract.Link, relays *streams.Streams) {
	collectRelay(link.with("end", "host"), relays.Host, &relays.HostTraffic)
	if config.HasHomeRelay() {
		collectRelay(link.with("end", "home"), relays.Home, &relays.HomeTraffic)
	}
}

func collectRelay(end sink, client *relay.Client, traffic *streams.Traffic) {
	const bytes, help = "exclave_link_stream_bytes_total", "Bytes that the agent has sent to a relay, and received from it."
	attached, _ := client.Attached()
	end.gauge("exclave_link_streams", "Open streams, one to each pod of a relay.", float64(len(attached)))
	end.with("direction", "sent").counter(bytes, help, traffic.Sent.Load())
	end.with("direction", "received").counter(bytes, help, traffic.Received.Load())
}
