// Package starter makes the first files of a fleet's repository from a kubeconfig:
// the fleet, a schema for editors, and a workflow for pull requests. It copies
// nothing from the kubeconfig but the names of contexts, and overwrites no file.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"github.com/exclave-dev/exclave/pkg/fleet/reference"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

//go:embed templates
var templates embed.FS

const schemaPath = ".exclave/schema.json"

var (
	// plainScalar matches text that every YAML reader takes for that string, but for notText.
	plainScalar = regexp.MustCompile(`^[a-z][-a-z0-9_./]*$`)
	notText     = regexp.MustCompile(`^(y|n|yes|no|on|off|true|false|null)$`)
)

// Options says what to start from.
type Options struct {
	// Name is any text to name the fleet after, and Path is the fleet's folder.
	Name, Path string
	Image      string
	// Clusters starts with the likeliest home.
	Clusters []Cluster
}

// File is a file to write, by its path from the repository's root.
type File struct {
	Path    string
	Content []byte
}

// Files returns the starter files. The fleet's is the first.
func Files(o Options) ([]File, error) {
	schema := shape.Read()
	o.Path = path.Clean(filepath.ToSlash(o.Path))
	if !fs.ValidPath(o.Path) || strings.ContainsFunc(o.Path, unsafeInPath) {
		return nil, fmt.Errorf("--path %q must be a folder inside the repository, of letters, digits, spaces and _./@+-", o.Path)
	}
	if image := schema.Kind("Fleet").Shape.Field("spec").Shape.Field("image").Shape; o.Image != "" && !image.Matches(o.Image) {
		return nil, fmt.Errorf("--image %s is not %s", shape.Quote(o.Image), image.Words())
	}
	o.Name = cmp.Or(dnsLabel(o.Name), "fleet")
	fleetPath := path.Join(o.Path, "fleet.yaml")
	data := struct {
		Options
		SchemaFromFleet string
	}{o, cmp.Or(strings.Repeat("../", strings.Count(fleetPath, "/")), "./") + schemaPath}

	parsed, err := template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"scalar": scalar}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	var fleet, workflow bytes.Buffer
	forEditors, err := reference.JSONSchema(schema)
	err = cmp.Or(err, parsed.ExecuteTemplate(&fleet, "fleet.yaml", data), parsed.ExecuteTemplate(&workflow, "workflow.yaml", data))
	return []File{{fleetPath, fleet.Bytes()}, {".github/workflows/exclave.yaml", workflow.Bytes()}, {schemaPath, forEditors}}, err
}

// unsafeInPath keeps a path from holding one of the workflow's expressions.
func unsafeInPath(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_ ./@+-", r)
}

// scalar writes text as YAML. Each of Go's escapes is one of YAML's too.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !notText.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
