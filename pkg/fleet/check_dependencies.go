package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/text"
)

// appReference returns the App that a field names, or reports that there is none.
func (c *checker) appReference(s *source, field, name string, at text.Position) *App {
	app := c.fleet.App(name)
	if app == nil && !c.mayExist(name) {
		hint := c.hint(name, func() (names []string) {
			each(c.fleet.Apps, func(other *App) { names = append(names, other.Name) })
			return names
		})
		c.fail(s, at, "%s %q is not an App%s", field, name, cmp.Or(hint, "; add an App of that name, or remove it here"))
	}
	return app
}

func (c *checker) checkDependencies(app *App) {
	s := c.source(kindApp, app.Name)
	for i, name := range app.DependsOn {
		at := s.at("dependsOn", strconv.Itoa(i))
		if slices.Index(app.DependsOn, name) < i {
			c.fail(s, at, "dependsOn lists %q twice; remove one", name)
			continue
		}
		if name == ManifestsApp {
			continue
		}
		dependency := c.appReference(s, "dependsOn", name, at)
		if _, known := c.appClusters[dependency]; !known {
			continue
		}
		without := slices.DeleteFunc(slices.Clone(c.appClusters[app]), func(cluster *Cluster) bool { return !c.breaks(&dependency.Clusters, cluster) })
		if len(without) > 0 {
			c.fail(s, at, "dependsOn %q, which does not go to %s, so it would wait there for ever; widen that App's clusters (%s), or narrow this one's",
				name, some(namesOf(without)), c.source(kindApp, name).at("clusters"))
		}
	}
}

// checkCycles reports each cycle at the entry that closes it.
func (c *checker) checkCycles() {
	var trail []string
	done := map[string]bool{}
	var visit func(app *App)
	visit = func(app *App) {
		if app == nil || done[app.Name] {
			return
		}
		trail = append(trail, app.Name)
		for i, name := range app.DependsOn {
			start := slices.Index(trail, name)
			if start < 0 {
				visit(c.fleet.App(name))
				continue
			}
			s := c.source(kindApp, app.Name)
			c.fail(s, s.at("dependsOn", strconv.Itoa(i)), "dependsOn makes a cycle: %s -> %s; remove one of these dependencies", app.Name, strings.Join(trail[start:], " -> "))
		}
		trail, done[app.Name] = trail[:len(trail)-1], true
	}
	each(c.fleet.Apps, visit)
}
