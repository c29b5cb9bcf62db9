// Package install puts reconcilers into a cluster, with an account in each
// cluster that they serve, and takes Exclave out of clusters again. What it
// makes is in no inventory, so no commit can prune the reconcilers themselves.
package install

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

const (
	// reconcilerName names the reconcilers' Deployment, Service and disruption budget.
	reconcilerName = "exclave-reconciler"
	// gitSecretName names the Secret that holds copied Git credentials.
	gitSecretName = "exclave-git"
	// sourceSecretName names the one that holds copied logins for sources.
	sourceSecretName = "exclave-sources"
	// installLabel is on all that an installation makes, and names the cluster where it runs.
	installLabel = "exclave.dev/installed-in"
)

// accountName names an installation's account in every cluster that it serves.
// Each installation has its own, so that one can be revoked alone.
func accountName(into string) string { return reconcilerName + "-" + into }

// Request is what a user asks to have installed.
type Request struct {
	Fleet *fleet.Fleet
	// Into names the cluster where the reconcilers run.
	Into string
	// Selected is the clusters that the user's flags pick, and SelectionFlags those flags.
	Selected       []*fleet.Cluster
	SelectionFlags []string
	// Named is the clusters that --cluster names.
	Named []string
	// URL is the Git URL, without credentials.
	URL string
	// ReconcileFlags are passed on to the reconcilers.
	ReconcileFlags []string
	// GitSecret names the user's own Secret; if it is empty, GitCredentials are copied into one.
	GitSecret      string
	GitCredentials map[string][]byte
	// SourceSecret and SourceCredentials are the same, for the servers that the repository names.
	SourceSecret      string
	SourceCredentials map[string][]byte
	// WebhookSecret names a Secret whose key "token" signs the Git server's webhook calls.
	WebhookSecret string
	// UISecret names a Secret whose key "token" opens the web page. Without one the page is not served.
	UISecret string
	Keys     Keys
}

// Plan is a Request that can work.
type Plan struct {
	Request
	into *fleet.Cluster
	// served is the clusters that get an account.
	served []*fleet.Cluster
}

// NewPlan decides whom the reconcilers serve.
func NewPlan(r Request) (*Plan, error) {
	into := r.Fleet.Cluster(r.Into)
	switch {
	case into == nil:
		var names []string
		for _, c := range r.Fleet.Clusters {
			names = append(names, c.Name)
		}
		return nil, fmt.Errorf("--into: the fleet has no cluster %q%s", r.Into, spelling.Hint(r.Into, names))
	case !into.RunsPods:
		return nil, fmt.Errorf("--into: cluster %s has runsPods: false; install into one that runs pods, and it will serve %[1]s too", r.Into)
	case r.Fleet.Image == "":
		return nil, fmt.Errorf("%s: Fleet %q: image is required, because the reconcilers run as pods; `make image` builds one", r.Fleet.Position, r.Fleet.Name)
	}
	for flag, name := range map[string]string{"--git-secret": r.GitSecret, "--source-secret": r.SourceSecret, "--git-webhook-secret": r.WebhookSecret, "--ui-secret": r.UISecret} {
		if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
			// The value is not quoted: it may be the secret itself, given by mistake.
			return nil, fmt.Errorf("%s takes the name of a Secret in %s", flag, contract.Namespace)
		}
	}
	p := &Plan{Request: r, into: into}
	if into.Delivery == fleet.Pull {
		p.served, p.SelectionFlags = []*fleet.Cluster{into}, []string{"--cluster=" + into.Name}
		return p, nil
	}
	p.served = slices.DeleteFunc(slices.Clone(r.Selected), func(c *fleet.Cluster) bool { return c.State == fleet.Lost })
	if len(p.served) == 0 {
		return nil, fmt.Errorf("the reconcilers would serve no cluster; check %s", strings.Join(r.SelectionFlags, " "))
	}
	return p, nil
}

func (p *Plan) serves(name string) bool {
	return slices.ContainsFunc(p.served, func(c *fleet.Cluster) bool { return c.Name == name })
}

// Remotes lists the other clusters in which an account is made. One that
// names its own kubeconfigSecret needs none.
func (p *Plan) Remotes() []*fleet.Cluster {
	return slices.DeleteFunc(slices.Clone(p.served), func(c *fleet.Cluster) bool { return c.Name == p.Into || c.KubeconfigSecret != nil })
}

// Secrets names those that Install fills with credentials, beside the reconcilers.
func (p *Plan) Secrets() []string {
	var names []string
	if p.copiesGitCredentials() {
		names = append(names, contract.Namespace+"/"+gitSecretName)
	}
	if p.copiesSourceCredentials() {
		names = append(names, contract.Namespace+"/"+sourceSecretName)
	}
	if len(p.Keys.Age) > 0 {
		names = append(names, contract.Namespace+"/"+ageSecretName)
	}
	for _, c := range p.Remotes() {
		names = append(names, contract.Namespace+"/"+kube.KubeconfigSecretName(c.Name))
	}
	return names
}

func (p *Plan) copiesGitCredentials() bool { return p.GitSecret == "" && len(p.GitCredentials) > 0 }

func (p *Plan) copiesSourceCredentials() bool {
	return p.SourceSecret == "" && len(p.SourceCredentials) > 0
}

func (p *Plan) sourceSecret() string {
	if p.copiesSourceCredentials() {
		return sourceSecretName
	}
	return p.SourceSecret
}

// gitSecret names the Secret that the pods mount, if they need one.
func (p *Plan) gitSecret() string {
	if p.copiesGitCredentials() {
		return gitSecretName
	}
	return p.GitSecret
}
