package starter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

var (
	// wrapped finds the cluster's own name in the contexts that EKS, GKE, OpenShift,
	// eksctl and kubeadm write.
	wrapped    = regexp.MustCompile(`^arn:.*:cluster/(.+)$|^gke_[^_]+_[^_]+_(.+)$|^[^/]*/(?:api-)?([^/:]+):\d+/|@([^@.]+)\.[^@.]+\.eksctl\.io$|@([^@]+)$`)
	notInLabel = regexp.MustCompile(`[^a-z0-9-]+`)
)

// Cluster is a context, and the name that the fleet gives it.
type Cluster struct{ Name, Context string }

// Clusters names the wanted contexts or, with none wanted, one context of each
// cluster, starting with the current one. It also returns the contexts that it left out.
func Clusters(config *api.Config, wanted []string) (clusters []Cluster, leftOut []string, err error) {
	all := slices.DeleteFunc(slices.Sorted(maps.Keys(config.Contexts)), func(name string) bool { return strings.TrimSpace(name) == "" })
	if len(all) == 0 {
		return nil, nil, errors.New("the kubeconfig has no contexts; name one that has with --kubeconfig or $KUBECONFIG")
	}
	if wanted == nil {
		if wanted = all; slices.Contains(all, config.CurrentContext) {
			wanted = append([]string{config.CurrentContext}, all...)
		}
	}
	// Two names for one cluster would fight over it.
	chosen := map[string]string{}
	for _, context := range wanted {
		if !slices.Contains(all, context) {
			return nil, nil, fmt.Errorf("the kubeconfig has no context %q%s", context, spelling.Hint(context, all))
		}
		cluster := cmp.Or(config.Contexts[context].Cluster, context)
		if chosen[cluster] == "" {
			chosen[cluster], clusters = context, append(clusters, Cluster{Context: context})
		} else if chosen[cluster] != context {
			leftOut = append(leftOut, context)
		}
	}
	name(clusters)
	return clusters, leftOut, nil
}

// name gives each cluster the shortest form of its context that is its alone.
func name(clusters []Cluster) {
	uses, taken := map[string]int{}, map[string]bool{}
	for i, c := range clusters {
		uses[shortName(c.Context)]++
		if dnsLabel(c.Context) == c.Context {
			clusters[i].Name, taken[c.Context] = c.Context, true
		}
	}
	for i, c := range clusters {
		if c.Name != "" {
			continue
		}
		stem := shortName(c.Context)
		if uses[stem] > 1 {
			stem = cmp.Or(dnsLabel(strings.NewReplacer("arn:aws:eks:", "", ":cluster/", "-").Replace(c.Context)), stem)
		}
		name := stem
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", stem[:min(len(stem), 57)], n)
		}
		clusters[i].Name, taken[name] = name, true
	}
}

func shortName(context string) string {
	if parts := wrapped.FindStringSubmatch(context); parts != nil {
		context = cmp.Or(parts[1:]...)
	}
	return cmp.Or(dnsLabel(context), "cluster")
}

func dnsLabel(text string) string {
	label := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(label[:min(len(label), 63)], "-")
}
