package fleet

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

const (
	maxReleaseName = 53
	pathIsMissing  = "path is missing; add it, with a file, a folder or a kustomization, or else add chart or from"
)

// scpAddress matches Git's short form of an SSH address, such as git@example.com:team/repo.
var scpAddress = regexp.MustCompile(`^\w[-\w.]*@\w[-\w.]*:[^-:@][^:@]*$`)

// checkAppSource checks where an App's objects come from.
func (c *checker) checkAppSource(s *source, app *App) {
	if app.Path.Path != "" {
		c.checkPath(s, "path", app.Path.Path, app.Path.Position)
	}
	if app.From != nil {
		c.checkFrom(s, app.From)
	}
	if app.Chart != nil {
		c.checkChart(s, app)
	}
	if !s.sure("path", "chart", "from") {
		return
	}
	if app.Chart == nil && app.Path.Path == "" {
		c.fail(s, s.at(), pathIsMissing)
		return
	}
	for _, override := range app.Overrides {
		if override.Chart != nil && app.Chart == nil {
			c.fail(s, override.Chart.Position, "this override gives chart.version, and the App has no chart; remove it")
		}
	}
	if len(app.files()) > 0 || !s.sure("components", "patches", "valuesFiles", "variablesFiles", "overrides") {
		return
	}
	for _, layer := range app.layers() {
		if layer.Ref != "" {
			c.fail(s, layer.RefPosition, "ref pins files of this repository, and the App has none; to pin its source, use chart.version, from.ref or from.tag")
		}
	}
}

// lacksSource reports whether an App's spec has no path, chart or from, nor a field that may be one misspelt.
func lacksSource(s *source, spec *document.Node) bool {
	known := s.kind.Shape.Field("spec").Shape
	return spec != nil && spec.Kind == document.Map && s.sure("path", "chart", "from") && !slices.ContainsFunc(spec.Fields, func(field document.Field) bool {
		return known.Field(field.Name) == nil || slices.Contains([]string{"path", "chart", "from"}, field.Name)
	})
}

func (c *checker) checkChart(s *source, app *App) {
	for _, field := range []string{"path", "from"} {
		if s.written(field) != nil {
			c.fail(s, s.at(field), "chart and %s each say where the App's objects come from; remove one (a chart's folder needs no chart, only path)", field)
		}
	}
	c.checkURL(s, app.Chart.Repository, []string{"https", "oci"}, "chart", "repository")
	if app.ReleaseName == "" && len(app.Name) > maxReleaseName && s.sure("releaseName") {
		c.fail(s, s.at(), "this name is longer than the 53 characters that a release's may have; shorten it, or add releaseName")
	}
}

func (c *checker) checkFrom(s *source, from *From) {
	switch {
	case !s.sure("from"):
	case (from.Git == "") == (from.OCI == ""):
		c.fail(s, from.Position, "from needs exactly one of git (a repository's URL) and oci (an artifact's)")
	case from.Git != "" && from.Tag != "":
		c.fail(s, s.at("from", "tag"), "from.tag goes with oci; for a Git tag, write ref")
	case from.OCI != "" && from.Ref != "":
		c.fail(s, s.at("from", "ref"), "from.ref goes with git; for an artifact, write tag")
	}
	if from.Git != "" && !scpAddress.MatchString(from.Git) {
		c.checkURL(s, from.Git, []string{"https", "ssh"}, "from", "git")
	}
	if from.OCI != "" {
		c.checkURL(s, from.OCI, []string{"oci"}, "from", "oci")
	}
}

func (c *checker) checkURL(s *source, written string, schemes []string, field ...string) {
	if err := CheckSourceURL(written, schemes...); err != nil {
		c.fail(s, s.at(field...), "%s %v", strings.Join(field, "."), err)
	}
}

// CheckSourceURL says what is wrong with the URL of a source, in words that follow the field's
// name and show no secret. Where https is among the schemes, http is allowed on loopback.
func CheckSourceURL(written string, schemes ...string) error {
	parsed, err := url.Parse(written)
	forms := strings.Join(schemes, ":// or ") + "://"
	switch {
	case err != nil || parsed.Hostname() == "" || strings.HasPrefix(parsed.Host, "-"):
		return fmt.Errorf("is not a URL; start it with %s and a host", forms)
	case parsed.Scheme == "oci" && parsed.User == nil && strings.ContainsAny(parsed.Path, ":@"):
		return errors.New("has a tag or a digest in it; give that as chart.version or from.tag")
	case hasCredentials(parsed):
		return errors.New("has a user or a password in it, which all who read the repository can see; remove that, and give Exclave the credentials instead")
	case strings.ContainsAny(written, "?#"):
		return errors.New("has a query or a fragment (? or #); remove it")
	case parsed.Scheme == "http" && slices.Contains(schemes, "https"):
		if !contract.IsLoopback(parsed.Hostname()) {
			return fmt.Errorf("%s is not encrypted, which is allowed on loopback only; use https://", shape.Quote(written))
		}
	case !slices.Contains(schemes, parsed.Scheme):
		return fmt.Errorf("%s does not start with %s", shape.Quote(written), forms)
	}
	return nil
}

func hasCredentials(u *url.URL) bool {
	_, password := u.User.Password()
	return password || u.User != nil && u.Scheme != "ssh"
}
