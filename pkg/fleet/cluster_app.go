package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/exclave-dev/exclave/pkg/text"
)

const (
	// ClusterVariable is the variable that holds a cluster's name.
	ClusterVariable = "EXCLAVE_CLUSTER"
	// ownRef is how an override says that its clusters follow the revision, though the App is pinned.
	ownRef = "HEAD"
)

// ClusterApp is an App in one cluster, with its overrides and the Cluster's defaults applied.
// What only a build needs is worked out by its methods, so that one is cheap to make.
type ClusterApp struct {
	Name     string
	Position text.Position
	// Ref is as it was written, or "" for the revision's own commit.
	Ref string
	AppSettings

	App     *App
	Cluster *Cluster
	// Overrides holds the indexes of those of the App's that select the cluster.
	Overrides []int
	// RefFrom and SuspendFrom say what set Ref and Suspend. RefFrom has the position of the ref itself.
	RefFrom, SuspendFrom Origin
}

// Origin says what set a value.
type Origin struct {
	Layer Layer
	// Override is the index in the App's Overrides, for FromOverride.
	Override int
	Position text.Position
}

// Layer is a part of the fleet that can set an App's values.
type Layer string

// The layers.
const (
	FromCluster  Layer = "Cluster"
	FromApp      Layer = "App"
	FromOverride Layer = "override"
)

// Variable is a variable's value in one cluster. One of an App's variablesFiles wins over one that is FromCluster.
type Variable struct {
	Value string
	From  Origin
}

// ClusterPatch is one of an App's patches in one cluster.
type ClusterPatch struct {
	Patch
	From Origin
}

// ClusterImage is one of an App's images in one cluster. From is the last to have changed it.
type ClusterImage struct {
	Image
	From Origin
}

// App returns the App of that name, or nil.
func (f *Fleet) App(name string) *App { return find(f.Apps, name) }

// AppsIn returns a cluster's Apps, sorted by name. Its manifests are not among them.
func (f *Fleet) AppsIn(cluster string) (apps []ClusterApp) {
	c := f.Cluster(cluster)
	for i := range f.Apps {
		if app, selected := f.Apps[i].in(c); selected {
			apps = append(apps, app)
		}
	}
	return apps
}

// AppIn returns one App of one cluster, and whether the cluster has it.
func (f *Fleet) AppIn(app, cluster string) (ClusterApp, bool) {
	return f.App(app).in(f.Cluster(cluster))
}

func (a *App) in(c *Cluster) (ClusterApp, bool) {
	if a == nil || c == nil || !a.Clusters.Matches(c.Name, c.Labels) {
		return ClusterApp{}, false
	}
	app := ClusterApp{Name: a.Name, Position: a.Position, App: a, Cluster: c, AppSettings: AppSettings{
		Namespace: a.Namespace, DependsOn: a.DependsOn, Health: a.Health, ServiceAccount: a.ServiceAccount, Rollout: a.Rollout,
		Prune: cmp.Or(a.Prune, c.Prune), Drift: Drift{Mode: cmp.Or(a.Drift.Mode, c.Drift.Mode), Ignore: c.Drift.Ignore},
	}}
	if a.Drift.Ignore != nil {
		// A copy of an empty list is nil, as it is once a cluster has stored it.
		app.Drift.Ignore = append([]IgnoreRule(nil), a.Drift.Ignore...)
	}
	for i := range a.Overrides {
		if a.Overrides[i].Clusters.Matches(c.Name, c.Labels) {
			app.Overrides = append(app.Overrides, i)
		}
	}
	for from, layer := range app.layers {
		if layer.Suspend != nil {
			app.Suspend, app.SuspendFrom = *layer.Suspend, from
		}
		if layer.Ref != "" {
			app.Ref, app.RefFrom = layer.Ref, Origin{from.Layer, from.Override, layer.RefPosition}
		}
	}
	if app.Ref == ownRef {
		app.Ref = ""
	}
	if c.Suspend {
		app.Suspend, app.SuspendFrom = true, Origin{Layer: FromCluster, Position: c.Position}
	}
	return app, true
}

// layers yields the App's own fields, and then those of each override that applies.
func (a ClusterApp) layers(yield func(Origin, *Overridable) bool) {
	if !yield(Origin{Layer: FromApp, Position: a.Position}, &a.App.Overridable) {
		return
	}
	for _, i := range a.Overrides {
		override := &a.App.Overrides[i]
		if !yield(Origin{FromOverride, i, override.Position}, &override.Overridable) {
			return
		}
	}
}

// Variables returns those that the fleet's documents set. It is nil for an App that does not substitute.
func (a ClusterApp) Variables() map[string]Variable {
	if !a.App.Substitutes() {
		return nil
	}
	variables := map[string]Variable{}
	set := func(from Origin, values map[string]string) {
		for name, value := range values {
			variables[name] = Variable{value, from}
		}
	}
	own := map[string]string{ClusterVariable: a.Cluster.Name}
	maps.Copy(own, a.Cluster.Variables)
	set(Origin{Layer: FromCluster, Position: a.Cluster.Position}, own)
	for from, layer := range a.layers {
		set(from, layer.Variables)
	}
	return variables
}

// Patches returns the App's, and then its overrides'.
func (a ClusterApp) Patches() (patches []ClusterPatch) {
	for from, layer := range a.layers {
		for _, patch := range layer.Patches {
			patches = append(patches, ClusterPatch{patch, from})
		}
	}
	return patches
}

// Images returns one entry for each name. Applied in turn, an override's newTag
// would miss an image to which the App has given a newName.
func (a ClusterApp) Images() (images []ClusterImage) {
	for from, layer := range a.layers {
		for _, image := range layer.Images {
			i := slices.IndexFunc(images, func(earlier ClusterImage) bool { return earlier.Name == image.Name })
			if i < 0 {
				images = append(images, ClusterImage{image, from})
				continue
			}
			image.NewName = cmp.Or(image.NewName, images[i].NewName)
			if image.NewTag == "" && image.Digest == "" {
				image.NewTag, image.Digest = images[i].NewTag, images[i].Digest
			}
			images[i] = ClusterImage{image, from}
		}
	}
	return images
}
