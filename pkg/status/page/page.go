// Package page shows a status.Model as a read-only web page. Each view is a pure function of a
// snapshot and a URL, and a template prints it. Whoever serves the handler decides who may see it.
package page

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"html/template"
	"net/http"

	"github.com/exclave-dev/exclave/pkg/status"
)

// New returns the handler of every view, and of the files that they need. It answers only GET and HEAD.
func New(model status.Model) http.Handler {
	s := &site{model: model, assets: loadAssets()}
	s.templates = parseTemplates(s.assets.version)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.handle(s.fleet))
	mux.Handle("GET /map", s.handle(s.linkMap))
	mux.Handle("GET /apps/{app}", s.handle(s.app))
	mux.Handle("GET /clusters/{cluster}", s.handle(s.cluster))
	mux.Handle("GET /links/{home}/{host}", s.handle(s.link))
	mux.Handle("GET /", s.handle(func(*http.Request, *matrix) view { return missingView{Kind: "page"} }))
	for name, file := range s.assets.files {
		mux.Handle("GET /static/"+name, file)
	}
	return mux
}

type site struct {
	model     status.Model
	assets    assets
	templates map[string]*template.Template
	matrices  matrixCache
}

// view is what one URL shows.
type view interface{ frame() frame }

// frame is what the layout round a view needs to know of it.
type frame struct {
	Template, Title string
	Code            int
}

// document is what the layout prints.
type document struct {
	frame
	Fleet string
	View  view
}

func (s *site) handle(viewOf func(*http.Request, *matrix) view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m := s.matrices.current(s.model)
		v := viewOf(r, m)
		doc := document{v.frame(), m.Name, v}
		var body bytes.Buffer
		if err := s.templates[doc.Template].Execute(&body, doc); err != nil {
			http.Error(w, "this view cannot be shown: "+err.Error(), http.StatusInternalServerError)
			return
		}
		// The script asks more than once a second, and mostly nothing has changed.
		etag := `"` + digest(body.Bytes()) + `"`
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("ETag", etag)
		if doc.Code == http.StatusOK && r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.WriteHeader(doc.Code)
		_, _ = body.WriteTo(w)
	}
}

func digest(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

func (s *site) fleet(r *http.Request, m *matrix) view {
	return fleetViewOf(m, queryOf(r.URL))
}

func (s *site) linkMap(r *http.Request, m *matrix) view { return mapViewOf(m, queryOf(r.URL)) }

func (s *site) app(r *http.Request, m *matrix) view {
	name, q := r.PathValue("app"), queryOf(r.URL)
	row := m.row(name)
	if row == nil {
		return missingApp(m, name)
	}
	chosen := row.choose(q.get(clusterKey))
	objects, err := s.model.Objects(r.Context(), chosen.Cluster.Name, name)
	if err != nil {
		objects.Missing = "The cluster has not listed this App's objects."
	}
	return appViewOf(m, row, chosen, objects, s.model.History(chosen.Cluster.Name, name), q)
}

func (s *site) cluster(r *http.Request, m *matrix) view {
	name := r.PathValue("cluster")
	c := m.column(name)
	if c == nil {
		return missingCluster(m, name)
	}
	return clusterViewOf(m, c, queryOf(r.URL))
}

func (s *site) link(r *http.Request, m *matrix) view {
	home, host := r.PathValue("home"), r.PathValue("host")
	l := m.link(home, host)
	if l == nil {
		return missingLink(m, home, host)
	}
	workload, err := s.model.Workload(r.Context(), home, host)
	if err != nil {
		return missingLink(m, home, host)
	}
	return linkViewOf(l, workload, queryOf(r.URL))
}
