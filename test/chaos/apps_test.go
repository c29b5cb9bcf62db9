package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/podtest"
)

// part is what an App is for, whatever a commit calls it. Its objects' names begin with it.
type part int

// web depends on api, and api on db. extra depends on the manifests, and comes and goes.
const (
	db part = iota
	api
	web
	extra
	partCount
)

const (
	// shop holds the Apps' objects, and appsFolder their files.
	shop, appsFolder = "shop", "shop"
	// wanderer is a ConfigMap that never changes, and that every commit has in one App or another.
	wanderer = "wanderer"
	// everywhere stands for all clusters.
	everywhere = "everywhere"
)

// firstWave is the clusters that west waits for.
var firstWave = []string{home, east}

func (p part) String() string { return [...]string{"db", "api", "web", "extra"}[p] }

func (p part) rollsBack() bool { return p == api || p == extra }

// dependencies has the direct one last.
func (p part) dependencies() []part { return map[part][]part{api: {db}, web: {db, api}}[p] }

// lasting lists the objects that each content of the App has.
func (p part) lasting(cluster string) []id {
	return []id{{cluster, configMap, shop, p.String() + "-a"}, {cluster, configMap, shop, p.String() + "-b"}, {cluster, secret, shop, p.String() + "-c"}}
}

// partOf is false of the wanderer, and of all that is no App's.
func partOf(at id) (part, bool) {
	for p := range partCount {
		if at.namespace == shop && strings.HasPrefix(at.name, p.String()+"-") {
			return p, true
		}
	}
	return 0, false
}

// app is one App in one commit. Its zero value is an App that the commit lacks.
type app struct {
	name string
	// version is the commit that brought the content, and lastSound the newest version that fails nowhere.
	version, lastSound int
	// failsIn is where the content is unhealthy. It and suspendedIn are a cluster, everywhere, or empty.
	failsIn, suspendedIn string
	broken               bool
}

func (a app) present() bool { return a.name != "" }

func (a app) fails(cluster string) bool { return a.failsIn == cluster || a.failsIn == everywhere }

func (a app) suspended(cluster string) bool {
	return a.suspendedIn == cluster || a.suspendedIn == everywhere
}

// troubled is true of an App that will not be Ready in every cluster.
func (a app) troubled() bool { return a.failsIn != "" || a.suspendedIn != "" || a.broken }

func (a app) String() string {
	text := fmt.Sprint(a.name, "@", a.version)
	if a.failsIn != "" {
		text += " fails " + a.failsIn
	}
	if a.suspendedIn != "" {
		text += " suspended " + a.suspendedIn
	}
	if a.broken {
		text += " broken"
	}
	return text
}

// value is what all of an App's objects hold. It is empty if the commit lacks the App.
func (c commit) value(p part) string {
	if !c.apps[p].present() {
		return ""
	}
	return fmt.Sprint(p, "@", c.apps[p].version)
}

// builds is true if a cluster can learn from the commit what the App should be, if only that it should go.
func (c commit) builds(p part) bool {
	return !c.apps[p].broken && !slices.Contains([]flaw{unknownField, brokenFleet, noFleet}, c.flaw)
}

// objectsOf lists an App's objects, of which one is in this content alone.
func (c commit) objectsOf(p part, cluster string) []id {
	if !c.apps[p].present() {
		return nil
	}
	objects := append(p.lasting(cluster), id{cluster, configMap, shop, fmt.Sprint(p, "-only-", c.apps[p].version)})
	if c.holder == p {
		objects = append(objects, id{cluster, configMap, shop, wanderer})
	}
	return objects
}

// dataIn is what one of an App's objects holds. Only the first shows that the content fails.
func (c commit) dataIn(p part, at id) map[string]string {
	data := map[string]string{"value": c.value(p), "cluster": at.cluster, "failsIn": ""}
	switch at.name {
	case wanderer:
		data["value"] = wanderer
	case p.lasting(at.cluster)[0].name:
		data["failsIn"] = c.apps[p].failsIn
	}
	return data
}

// addApps writes the Apps' files, and returns their documents.
func (c commit) addApps(files gitserver.Files) (documents []string) {
	for p := range partCount {
		if a := c.apps[p]; a.present() {
			files[appsFolder+"/"+a.name+"/objects.yaml"], documents = c.appManifests(p), append(documents, c.appDocument(p))
		}
	}
	return documents
}

func (c commit) appManifests(p part) string {
	var text strings.Builder
	for _, at := range c.objectsOf(p, "${EXCLAVE_CLUSTER}") {
		data := c.dataIn(p, at)
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n%s: {value: %q, cluster: %q, failsIn: %q}\n",
			at.kind, at.name, dataField(at.kind), data["value"], data["cluster"], data["failsIn"])
	}
	if c.apps[p].broken {
		text.WriteString("---\n{unclosed: [\n")
	}
	return text.String()
}

func (c commit) appDocument(p part) string {
	const failed = "data.failsIn in [data.cluster, '" + everywhere + "']"
	a := c.apps[p]
	spec := fmt.Sprintf("clusters: {}, path: %s/%s, namespace: %s, variables: {}, health: {checks: [{apiVersion: v1, kind: ConfigMap, current: %q, failed: %q}]}",
		appsFolder, a.name, shop, "!("+failed+")", failed)
	if dependencies := p.dependencies(); len(dependencies) > 0 {
		spec += fmt.Sprintf(", dependsOn: [%s]", c.apps[dependencies[len(dependencies)-1]].name)
	} else if p == extra {
		spec += ", dependsOn: [manifests]"
	}
	if p.rollsBack() {
		spec += ", rollout: {onFailure: Rollback}"
	}
	if a.suspendedIn == everywhere {
		spec += ", suspend: true"
	} else if a.suspendedIn != "" {
		spec += fmt.Sprintf(", overrides: [{clusters: {names: [%s]}, suspend: true}]", a.suspendedIn)
	}
	return podtest.Document("App", a.name, spec)
}

// renew gives an App new content, which fails in some clusters or in none.
func (c *commit) renew(p part, failsIn string) {
	a := &c.apps[p]
	a.version, a.failsIn = c.number, failsIn
	if failsIn == "" {
		a.lastSound = c.number
	}
}

// mend ends all of an App's troubles. Content that fails is reverted, or else fixed.
func (c *commit) mend(p part, revert bool) {
	a := &c.apps[p]
	a.broken, a.suspendedIn = false, ""
	if a.failsIn != "" && revert {
		a.version, a.failsIn = a.lastSound, ""
	} else if a.failsIn != "" {
		c.renew(p, "")
	}
}

// move gives the wanderer to another App. That is new content for both, and it fails where the old did.
func (c *commit) move(to part) {
	for _, p := range []part{c.holder, to} {
		c.renew(p, c.apps[p].failsIn)
	}
	c.holder = to
}

// parts lists the commit's Apps of which something is true.
func (c commit) parts(are func(app) bool) (found []part) {
	for p := range partCount {
		if c.apps[p].present() && are(c.apps[p]) {
			found = append(found, p)
		}
	}
	return found
}
