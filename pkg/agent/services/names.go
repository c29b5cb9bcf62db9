package services

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func usesClusterDNS(pod *corev1.PodSpec) bool {
	return pod.DNSPolicy == corev1.DNSClusterFirstWithHostNet || pod.DNSPolicy == corev1.DNSClusterFirst && !pod.HostNetwork
}

// useResolver sets what a kubelet at home would, and then the pod's own settings.
func useResolver(pod *corev1.PodSpec, namespace, domain, address string) {
	const mostServers = 3
	config := corev1.PodDNSConfig{
		Nameservers: []string{address},
		Searches:    []string{namespace + ".svc." + domain, "svc." + domain, domain},
	}
	if own := pod.DNSConfig; own != nil {
		config.Nameservers = append(config.Nameservers, own.Nameservers[:min(len(own.Nameservers), mostServers-1)]...)
		config.Searches, config.Options = append(config.Searches, own.Searches...), own.Options
	}
	if !slices.ContainsFunc(config.Options, func(option corev1.PodDNSConfigOption) bool { return option.Name == "ndots" }) {
		config.Options = append(config.Options, corev1.PodDNSConfigOption{Name: "ndots", Value: new("5")})
	}
	pod.DNSPolicy, pod.DNSConfig = corev1.DNSNone, &config
}

// variables returns the environment in which a kubelet describes some Services.
func variables(services []*corev1.Service) []corev1.EnvVar {
	slices.SortFunc(services, func(a, b *corev1.Service) int { return strings.Compare(a.Name, b.Name) })
	var all []corev1.EnvVar
	for _, service := range services {
		ip := service.Spec.ClusterIP
		if headless(service) || external(service) {
			continue
		}
		set := func(name, value string) {
			all = append(all, corev1.EnvVar{Name: strings.ToUpper(strings.ReplaceAll(service.Name+"_"+name, "-", "_")), Value: value})
		}
		set("SERVICE_HOST", ip)
		for i, port := range service.Spec.Ports {
			number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(port.Protocol))
			url, stem := protocol+"://"+net.JoinHostPort(ip, number), fmt.Sprintf("PORT_%s_%s", number, protocol)
			if i == 0 {
				set("SERVICE_PORT", number)
				set("PORT", url)
			}
			if port.Name != "" {
				set("SERVICE_PORT_"+port.Name, number)
			}
			set(stem, url)
			set(stem+"_PROTO", protocol)
			set(stem+"_PORT", number)
			set(stem+"_ADDR", ip)
		}
	}
	return all
}
