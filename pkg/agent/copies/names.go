// Package copies copies to a host what a link's pods need there: Secrets,
// ConfigMaps, accounts and reflected kinds. A copy is kept current while it is in
// use and then removed. Nothing that the link did not make is ever changed.
package copies

import "github.com/exclave-dev/exclave/pkg/contract"

const homePrefix = "exclave-home-"

// HostConfigMapName names the host's copy of a home ConfigMap. Kubernetes and
// OpenShift put their own CAs in every namespace: pods that call the host's API
// server use those, and other pods use the home's under another name.
func HostConfigMapName(name string, access contract.APIAccess) string {
	if injected(name) && access != contract.APIAccessHost {
		return homePrefix + name
	}
	return name
}

func injected(configMap string) bool {
	return configMap == "kube-root-ca.crt" || configMap == "openshift-service-ca.crt"
}
