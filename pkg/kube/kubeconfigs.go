package kube

import (
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// freshFor is too short to hold up a rotation.
const freshFor = time.Second

// recentKubeconfig spares hundreds of clusters that are dialled together from each parsing the contexts of all.
type recentKubeconfig struct {
	mu     sync.Mutex
	config *clientcmdapi.Config
	err    error
	loaded time.Time
}

// ForManyClusters returns a dialer that reads the kubeconfig at most once a second.
func (d Dialer) ForManyClusters() Dialer {
	d.recent = &recentKubeconfig{}
	return d
}

// load reads afresh on a nil receiver. The result is read-only.
func (r *recentKubeconfig) load(rules *clientcmd.ClientConfigLoadingRules) (*clientcmdapi.Config, error) {
	if r == nil {
		return rules.Load()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.loaded) > freshFor {
		r.config, r.err = rules.Load()
		r.loaded = time.Now()
	}
	return r.config, r.err
}
