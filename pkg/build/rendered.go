package build

import (
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Rendered is all that a checkout asks of one cluster.
type Rendered struct {
	// Objects is the cluster's manifests and what Exclave generates. It is nil when Problems has errors.
	Objects  []object.Object
	Problems fleet.Problems
	// Mentions is as an App's, for the manifests.
	Mentions func(objectName string) bool
	// Apps is sorted by name.
	Apps []App
	// Unread says, by home, why an App of that home could not be read. What this
	// cluster mirrors of the home is then incomplete, and must revoke nothing.
	Unread map[string]error
}

// App is one App as built for one cluster.
type App struct {
	Name string
	// Ref is the commit that it is pinned to, if any.
	Ref string
	fleet.AppSettings
	// Objects each name the App, and carry the fleet's label. It is nil when Problems has errors.
	Objects  []object.Object
	Problems fleet.Problems
	// Mentions is set when Problems has errors. It reports whether the App's files may state an
	// object of some name, so that one which is being moved here is not pruned meanwhile.
	Mentions func(objectName string) bool
	// UnlikeRefs lists the refs of the App's other clusters at which its path has other
	// content than here, or does not build. "" stands for the revision's own commit.
	UnlikeRefs []string
}
