package fleet

import "slices"

// AppChoice names some Apps, perhaps with ManifestsApp among them. The empty choice is all.
type AppChoice []string

// Has reports whether an App is chosen. The name "" stands for the manifests, as in an inventory.
func (c AppChoice) Has(app string) bool {
	if app == "" {
		app = ManifestsApp
	}
	return len(c) == 0 || slices.Contains(c, app)
}
