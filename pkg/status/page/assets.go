package page

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed static/page.css
	stylesheet []byte
	//go:embed static/page.js
	script []byte
	//go:embed static/icon.svg
	icon []byte
)

// assets is the files under /static/. Their URLs carry version, so a browser may keep them for good.
type assets struct {
	files   map[string]asset
	version string
}

type asset struct {
	contentType string
	content     []byte
}

func loadAssets() assets {
	return assets{
		files: map[string]asset{
			"page.css": {"text/css; charset=utf-8", stylesheet},
			"page.js":  {"text/javascript; charset=utf-8", script},
			"icon.svg": {"image/svg+xml", icon},
		},
		version: digest(slices.Concat(stylesheet, script, icon)),
	}
}

func (a asset) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", a.contentType)
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(a.content))
}

var indentation = regexp.MustCompile(`(?m)^\t+`)

// parseTemplates returns the layout round each view, by the name of the view's template.
// The files are part of the program, so a mistake in one is a panic.
func parseTemplates(assetVersion string) map[string]*template.Template {
	parse := func(into *template.Template, name string) *template.Template {
		text, err := templateFiles.ReadFile("templates/" + name + ".html")
		if err != nil {
			panic(err)
		}
		return template.Must(into.Parse(string(indentation.ReplaceAll(text, nil))))
	}
	layout := template.New("layout").Funcs(template.FuncMap{
		"assets": func() string { return assetVersion },
		"age":    func(at time.Time) string { return age(at, time.Now()) },
		"stamp":  func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
		"brief":  brief,
		"commit": commit,
		"count":  phrase.Count,
	})
	layout = parse(parse(layout, "layout"), "parts")
	templates := map[string]*template.Template{}
	for _, name := range []string{"fleet", "map", "app", "cluster", "link", "missing"} {
		templates[name] = parse(template.Must(layout.Clone()), name)
	}
	return templates
}
