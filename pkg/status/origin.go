package status

import (
	"regexp"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// originOf says where an App's objects come from.
func originOf(app *fleet.App) string {
	switch {
	case app.Chart != nil:
		return withoutCredentials("chart " + app.Chart.Name + " from " + app.Chart.Repository)
	case app.From != nil:
		return withoutCredentials(app.Path.Path + " in " + app.From.Git + app.From.OCI)
	}
	return app.Path.Path
}

var userInfo = regexp.MustCompile(`\b(https?|oci)://[^/\s"]+@`)

// withoutCredentials takes the user and password out of each URL in a text. Over HTTP the user is often a token.
func withoutCredentials(text string) string { return userInfo.ReplaceAllString(text, "$1://") }
