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
	// These come and go in Git, and must never be deleted: a ConfigMap with a keep mark,
	// and a StatefulSet that would take its claims with it.
	marked, queue = "marked", "queue"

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
		podtest.Document("Cluster", west, fmt.Sprintf("manifests: [west], wave: 1, drift: {ignore: [{target: {name: %s}, paths: [/metadata/annotations/%s]}]}", tuned.name, tuning)),
		podtest.Document("Peering", "main", "home: home, hosts: {names: [east, west]}, agent: {runIn: External}"),
		policy(open, "podSelector: {matchExpressions: [{key: stay, operator: DoesNotExist}]}"),
		policy(kept, "onDisconnect: Keep, apiAccess: None"),
		policy(regional, "hosts: {names: [east]}, apiAccess: None"),
		policy(moving, map[bool]string{true: "hosts: {names: [east, west]}", false: "hosts: {names: [east]}"}[c.lendsWest]),
	}
	fleet = append(c.addApps(files), fleet...)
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
	text.WriteString(manifest(id{cluster, namespace, "", apps}, ""))
	if c.flaw == noApps && c.flawed == cluster {
		return text.String()
	}
	for _, at := range slices.SortedFunc(maps.Keys(c.values), id.compare) {
		if at.cluster == cluster {
			text.WriteString(manifest(at, c.values[at]))
		}
	}
	if c.lockout.cluster == cluster {
		text.WriteString(c.lockout.manifests())
	}
	if c.flaw == brokenApps && c.flawed == cluster {
		text.WriteString("---\n{unclosed: [\n")
	}
	return text.String()
}

func manifest(at id, value string) string {
	apiVersion, annotations, body := "v1", "", ""
	switch at.kind {
	case configMap:
		body = fmt.Sprintf("data: {value: %q, same: always}\n", value)
	case secret:
		body = fmt.Sprintf("stringData: {value: %q, same: always}\n", value)
	case job:
		apiVersion, body = "batch/v1", jobSpec(value)
	case statefulSet:
		apiVersion, body = "apps/v1", `spec:
  replicas: 0
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: queue}}
  template: {metadata: {labels: {app: queue}}, spec: {containers: [{name: main, image: "app:1"}]}}
  volumeClaimTemplates: [{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`
	}
	if at.name == marked {
		annotations = ", annotations: {exclave.dev/prune: disabled}"
	} else if at == tuned {
		annotations = fmt.Sprintf(", annotations: {%s: %s}", tuning, tuningInGit)
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: %q, name: %s%s}\n%s", apiVersion, at.kind, at.namespace, at.name, annotations, body)
}

// neverDeleted lists a cluster's manifests that outlast their removal from Git.
func neverDeleted(cluster string) []id {
	return []id{{cluster, namespace, "", archive}, {cluster, configMap, apps, marked}, {cluster, statefulSet, apps, queue}}
}
