package link

import "fmt"

// MissingRight names the first of the link's pod and node watches that a cluster forbids, or is empty.
// It is no HomeProblem or HostProblem: the link's other namespaces go on working.
func (l *Link) MissingRight() string {
	config := l.Config()
	if config.Leaving {
		return "" // Its rights are taken away on purpose, as are those in a namespace that is leaving.
	}
	missing := func(cluster, what string) string {
		return fmt.Sprintf("%s forbids the link to list or watch %s; apply the fleet there", cluster, what)
	}
	switch {
	case l.HomeNodes.Forbidden():
		return missing(l.Home.Name, "nodes")
	case l.HostNodes.Forbidden():
		return missing(l.Host.Name, "nodes")
	}
	for _, offload := range config.Offloads {
		switch {
		case offload.Leaving:
		case l.HomePods.Forbidden(offload.Namespace):
			return missing(l.Home.Name, "pods in namespace "+offload.Namespace)
		// A namespace that the host has not granted is reported on its pods.
		case l.HostPods.Forbidden(offload.HostNamespace) && l.CheckGranted(offload.HostNamespace) == nil:
			return missing(l.Host.Name, "pods in namespace "+offload.HostNamespace)
		}
	}
	return ""
}
