package approver

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// errAPIServer is for a request whose certificate would let its holder pose as the home's API server.
var errAPIServer = errors.New("also an API server's address; change that Cluster's address or, if you trust it as much, set agent.certificate.signerName")

// apiServers is where a home's clients may find its API servers.
type apiServers struct {
	// certificate is that of the one that answered, and endpoints lists the addresses that all of them advertise.
	certificate *x509.Certificate
	endpoints   []net.IP
}

func (s apiServers) at(address string) bool {
	return slices.ContainsFunc(s.endpoints, net.ParseIP(address).Equal) || s.certificate != nil && s.certificate.VerifyHostname(address) == nil
}

func readAPIServers(ctx context.Context, home kubernetes.Interface) (apiServers, error) {
	var servers apiServers
	advertised, err := home.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=kubernetes"})
	if err != nil {
		return servers, fmt.Errorf("list the API servers' endpoints: %w", err)
	}
	for _, slice := range advertised.Items {
		for _, endpoint := range slice.Endpoints {
			for _, address := range endpoint.Addresses {
				if ip := net.ParseIP(address); ip != nil {
					servers.endpoints = append(servers.endpoints, ip)
				}
			}
		}
	}
	servers.certificate, err = servingCertificate(ctx, home.Discovery().RESTClient())
	if err != nil {
		return servers, fmt.Errorf("read the API server's certificate: %w", err)
	}
	return servers, nil
}

// servingCertificate is nil behind a proxy that speaks plain HTTP, such as kubectl's.
func servingCertificate(ctx context.Context, client rest.Interface) (*x509.Certificate, error) {
	direct, ok := client.(*rest.RESTClient)
	if !ok {
		return nil, errors.New("the client does not show its connections")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, client.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := direct.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.TLS == nil {
		return nil, nil
	}
	return response.TLS.PeerCertificates[0], nil
}
