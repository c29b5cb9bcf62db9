package kube

import (
	"crypto/sha256"
	"fmt"
	"os"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// freshFor is too short to hold up a rotation.
const freshFor = time.Second

// recentKubeconfig spares thousands of clusters that are dialled together from each parsing the contexts of all.
type recentKubeconfig struct {
	mu     sync.Mutex
	config *clientcmdapi.Config
	err    error
	// digest is that of the files when they were parsed, and checked is when they were last read.
	digest  [sha256.Size]byte
	checked time.Time
}

// ForManyClusters returns a dialer that reads the kubeconfig at most once a second, and parses it only when it has changed.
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
	if time.Since(r.checked) > freshFor {
		r.refresh(rules.GetLoadingPrecedence(), rules.Load)
		r.checked = time.Now()
	}
	return r.config, r.err
}

func (r *recentKubeconfig) refresh(files []string, parse func() (*clientcmdapi.Config, error)) {
	digest := digestOf(files)
	if digest == r.digest && r.err == nil {
		return
	}
	r.digest = digest
	r.config, r.err = parse()
	// A file that was being written may have been parsed when it was empty.
	if digestOf(files) != digest || r.err == nil && len(r.config.Contexts) == 0 {
		r.digest = [sha256.Size]byte{}
	}
}

func digestOf(files []string) [sha256.Size]byte {
	digest := sha256.New()
	for _, file := range files {
		text, err := os.ReadFile(file)
		_, _ = fmt.Fprintln(digest, len(text), err)
		digest.Write(text)
	}
	return [sha256.Size]byte(digest.Sum(nil))
}
