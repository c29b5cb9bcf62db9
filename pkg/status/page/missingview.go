package page

import (
	"net/http"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

// missingView answers a URL that names nothing.
type missingView struct {
	Kind, Name string
	// Nearest is what was most likely meant, if anything.
	Nearest ref
	// Loading is true while the name may yet turn up.
	Loading bool
}

func (v missingView) frame() frame {
	if v.Loading {
		return frame{"missing", "Reading the fleet", http.StatusOK}
	}
	return frame{"missing", "Not found", http.StatusNotFound}
}

func missingApp(m *matrix, name string) missingView {
	return missing(m, "App", name, mapped(m.rows, func(r *row) ref { return ref{r.Name, r.Href()} }))
}

func missingCluster(m *matrix, name string) missingView {
	return missing(m, "cluster", name, mapped(m.columns, func(c *column) ref { return ref{c.Name, c.Href()} }))
}

func missingLink(m *matrix, home, host string) missingView {
	v := missing(m, "link", home+" → "+host, mapped(m.links, func(l *link) ref { return ref{l.Name(), l.Href()} }))
	if reverse := m.link(host, home); reverse != nil {
		v.Nearest = ref{reverse.Name(), reverse.Href()}
	}
	return v
}

func missing(m *matrix, kind, name string, known []ref) missingView {
	v := missingView{Kind: kind, Name: phrase.Shorten(name, longestValue), Loading: m.Loading}
	nearest := spelling.Nearest(v.Name, mapped(known, func(r ref) string { return r.Text }))
	for _, r := range known {
		if r.Text == nearest && nearest != name {
			v.Nearest = r
		}
	}
	return v
}
