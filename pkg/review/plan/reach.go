package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/glob"
)

// route is a home, and a host that its pods can get to over one link or more.
type route struct{ home, host string }

// reaches holds, for each route, the namespaces and globs that can take it.
type reaches map[route]map[string]reach

type reach struct {
	// via is the cluster before the host; empty for the home itself.
	via string
	// matched is true of a namespace in Git that only a glob names.
	matched bool
}

func findReaches(ctx context.Context, r *build.Repository) (reaches, error) {
	w := walker{found: reaches{}, policies: map[string][]*fleet.Policy{}, hosts: hostsByPolicy(r.Fleet)}
	for i, policy := range r.Fleet.Policies {
		w.policies[policy.Home] = append(w.policies[policy.Home], &r.Fleet.Policies[i])
	}
	for i := range r.Fleet.Policies {
		policy := &r.Fleet.Policies[i]
		for _, namespace := range policy.Namespaces {
			w.follow(policy.Home, namespace, policy, namespace, reach{})
		}
		if !slices.ContainsFunc(policy.Namespaces, glob.Is) {
			continue
		}
		manifests, _, err := r.Manifests(ctx, policy.Home)
		if err != nil {
			return nil, err
		}
		for _, o := range manifests {
			if o.APIVersion == "v1" && o.Kind == "Namespace" && policy.Covers(o.Name) {
				w.follow(policy.Home, o.Name, policy, o.Name, reach{matched: true})
			}
		}
	}
	return w.found, nil
}

type walker struct {
	found    reaches
	policies map[string][]*fleet.Policy // by home
	hosts    map[string][]string        // by policy
}

// follow takes a home's namespace, which the policy's home calls local, to the
// policy's hosts, and on to wherever their own policies send it.
func (w walker) follow(home, namespace string, policy *fleet.Policy, local string, how reach) {
	mapped := policy.HostNamespace(local)
	for _, host := range w.hosts[policy.Name] {
		to := route{home, host}
		known, seen := w.found[to][namespace]
		if host == home || seen && (known.via == "" || how.via != "") {
			continue
		}
		if w.found[to] == nil {
			w.found[to] = map[string]reach{}
		}
		w.found[to][namespace] = how
		for _, next := range w.policies[host] {
			if slices.ContainsFunc(next.Namespaces, func(pattern string) bool { return glob.Common(pattern, mapped) != "" }) {
				w.follow(home, namespace, next, mapped, reach{via: host, matched: how.matched})
			}
		}
	}
}

func (r reaches) routes() []route {
	return slices.SortedFunc(maps.Keys(r), func(a, b route) int {
		return cmp.Or(cmp.Compare(a.home, b.home), cmp.Compare(a.host, b.host))
	})
}

// covers reports whether a route carries a namespace, by its name or by a glob.
func (r reaches) covers(to route, namespace string) bool {
	if _, listed := r[to][namespace]; listed || glob.Is(namespace) {
		return listed
	}
	for pattern := range r[to] {
		if glob.Match(pattern, namespace) {
			return true
		}
	}
	return false
}

// ofReaches adds the Secrets that can go somewhere new, and the pods that lose their host.
func (found *risks) ofReaches(before, after reaches, head *fleet.Fleet, planned map[string]bool) {
	for _, to := range after.routes() {
		if !planned[to.home] && !planned[to.host] {
			continue
		}
		byVia := map[string][]string{}
		for namespace, how := range after[to] {
			// A namespace that is new in Git is worth a line even under an old glob.
			if _, listed := before[to][namespace]; !listed && (how.matched || !before.covers(to, namespace)) {
				byVia[how.via] = append(byVia[how.via], namespace)
			}
		}
		for _, via := range slices.Sorted(maps.Keys(byVia)) {
			var through Sentence
			if via != "" {
				through = ", through " + name(via)
			}
			found.add(RiskSecrets, to.host, "The Secrets of %s at %s can now reach %s%s.", namespaces(byVia[via]), name(to.home), clustersHere, through)
		}
	}
	for _, to := range before.routes() {
		var gone []string
		for namespace, how := range before[to] {
			if how.via == "" && !after.covers(to, namespace) {
				gone = append(gone, namespace)
			}
		}
		if host := head.Cluster(to.host); gone != nil && (planned[to.home] || planned[to.host]) && (host == nil || host.State != fleet.Lost) {
			found.add(RiskPods, to.host, "Pods of %s at %s can no longer start in %s. Those there run on, and keep their Secrets, until they are deleted or drained.",
				namespaces(gone), name(to.home), clustersHere)
		}
	}
}

func namespaces(list []string) Sentence {
	slices.Sort(list)
	if len(list) == 1 && !glob.Is(list[0]) {
		return "namespace " + name(list[0])
	}
	return "namespaces " + names(list, 30)
}
