package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

const (
	home, east, west = "home", "east", "west"

	// apps holds the manifests. archive is empty, comes and goes in Git, and must never be deleted.
	apps, archive, system = "apps", "archive", "exclave-system"
	// These are at home. Policy lets open and kept run in both hosts, regional in east, and
	// private in neither. Commits decide whether moving may run in west.
	open, kept, regional, moving, private = "open", "kept", "regional", "moving", "private"

	// former is a manifest of the first commit alone. Somebody else then takes its name.
	former = "former"

	fleetName             = "chaos"
	fleetLabel, linkLabel = "exclave.dev/fleet", "exclave.dev/link"
)

var (
	clusters = []string{home, east, west}
	hosts    = clusters[1:]
)

// flaw is what is wrong with a commit.
type flaw string

const (
	sound        flaw = ""
	unknownField flaw = "the fleet has an unknown field"
	brokenFleet  flaw = "the fleet is not YAML"
	noFleet      flaw = "the fleet is gone"
	brokenApps   flaw = "one cluster's manifests are not YAML"
	noApps       flaw = "one cluster's manifests are gone"
)

var flaws = []flaw{unknownField, brokenFleet, noFleet, brokenApps, noApps, noApps}

// takenBy reports whether a cluster may store the commit as its revision.
func (c commit) takenBy(cluster string) bool {
	return c.flaw == sound || c.flaw == noApps || c.flaw == brokenApps && c.flawed != cluster
}

// lets reports whether a namespace's pods may run in a host.
func (c commit) lets(namespace, host string) bool {
	return namespace == open || namespace == kept || namespace != private && host == east || namespace == moving && c.lendsWest
}

func (c commit) files() gitserver.Files {
	files := gitserver.Files{"east/kustomization.yaml": "resources: [apps.yaml]\n"}
	for _, cluster := range clusters {
		files[cluster+"/apps.yaml"] = c.manifests(cluster)
	}
	fleet := []string{
		podtest.Document("Fleet", fleetName, "image: "+lab.ExclaveImage),
		podtest.Document("Cluster", home, "manifests: [home], admission: Policy"),
		podtest.Document("Cluster", east, "manifests: [east]"),
		podtest.Document("Cluster", west, "manifests: [west], wave: 1"),
		podtest.Document("Peering", "main", "home: home, hosts: {names: [east, west]}, agent: {runIn: External}"),
		policy(open, "podSelector: {matchExpressions: [{key: stay, operator: DoesNotExist}]}"),
		policy(kept, "onDisconnect: Keep, apiAccess: None"),
		policy(regional, "hosts: {names: [east]}, apiAccess: None"),
		policy(moving, map[bool]string{true: "hosts: {names: [east, west]}", false: "hosts: {names: [east]}"}[c.lendsWest]),
	}
	switch c.flaw {
	case unknownField:
		fleet[len(fleet)-1] = policy(moving, "host: {names: [east]}")
	case brokenFleet:
		fleet = append(fleet, "---\n{unclosed: [\n")
	case noFleet:
		return files
	case sound, brokenApps, noApps:
	}
	files["clusters/fleet.yaml"] = strings.Join(fleet, "")
	return files
}

func policy(namespace, more string) string {
	return podtest.Document("OffloadPolicy", namespace, fmt.Sprintf("home: home, namespaces: [%s], placement: HostsOnly, %s", namespace, more))
}

func (c commit) manifests(cluster string) string {
	var text strings.Builder
	const header = "---\napiVersion: v1\nkind: %s\nmetadata: {namespace: %q, name: %s}\n"
	fmt.Fprintf(&text, header, namespace, "", apps)
	if c.flaw == noApps && c.flawed == cluster {
		return text.String()
	}
	for _, at := range slices.SortedFunc(maps.Keys(c.values), id.compare) {
		if at.cluster != cluster {
			continue
		}
		fmt.Fprintf(&text, header, at.kind, at.namespace, at.name)
		if data := map[string]string{configMap: "data", secret: "stringData"}[at.kind]; data != "" {
			fmt.Fprintf(&text, "%s: {value: %q, same: always}\n", data, c.values[at])
		}
	}
	if c.flaw == brokenApps && c.flawed == cluster {
		text.WriteString("---\n{unclosed: [\n")
	}
	return text.String()
}
