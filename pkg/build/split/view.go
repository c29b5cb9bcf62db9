package split

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// view is the tree as one group's run sees it.
type view struct {
	layers map[*layer]*types.Kustomization
	parts  []part
}

// files returns all that kustomize will read for a group, in that order.
func (p *plan) files(g *group) ([]file, error) {
	v := &view{layers: map[*layer]*types.Kustomization{}}
	v.keep(p.top)
	for u := range g.present {
		for _, m := range u.members {
			v.keep(m.home)
			for _, needed := range m.parts {
				v.keep(needed.layer)
			}
			v.parts = append(v.parts, m.parts...)
		}
	}
	files := v.list()
	for l, k := range v.layers {
		text, err := json.Marshal(k)
		if err != nil {
			return nil, err
		}
		if strings.ContainsFunc(string(text), isUnlikeInYAML) {
			return nil, Reason("a kustomization has a control character")
		}
		rewritten := l.file
		rewritten.data = text
		files = append(append(append(files, rewritten), l.configurations...), l.transformers...)
	}
	slices.SortFunc(files, func(a, b file) int { return a.order - b.order })
	return files, nil
}

// isUnlikeInYAML is true of what JSON leaves as it is, and YAML refuses or takes for a line break.
func isUnlikeInYAML(r rune) bool {
	return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// keep adds a layer, with those above it and the scaffolding under it.
func (v *view) keep(l *layer) {
	if l == nil || v.layers[l] != nil {
		return
	}
	v.layers[l] = new(l.settings())
	if l.listed != nil {
		v.parts = append(v.parts, part{entry: l.listed})
	}
	v.keep(l.parent())
	for _, under := range l.scaffolding() {
		v.keep(under)
	}
}

// list adds each part's entry to its kustomization, and returns their files.
func (v *view) list() (files []file) {
	compare := func(a, b part) int { return cmp.Or(a.order-b.order, a.index-b.index) }
	slices.SortFunc(v.parts, compare)
	rest := slices.CompactFunc(v.parts, func(a, b part) bool { return compare(a, b) == 0 })
	for len(rest) > 0 {
		first, count := rest[0], 1
		for count < len(rest) && rest[count].entry == first.entry {
			count++
		}
		first.addTo(v.layers[first.layer])
		files = append(files, first.files...)
		if first.text != nil {
			files[len(files)-1].data = joinDocuments(rest[:count])
		}
		rest = rest[count:]
	}
	return files
}
