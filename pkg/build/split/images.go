package split

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// plainImage matches a name whose last segment must be there as it is, although kustomize takes the name for a pattern.
var plainImage = regexp.MustCompile(`^(?:[\w.:/-]*/)?([\w-]+)$`)

// imageEntry is an entry of images.
type imageEntry struct {
	part
	inserted *values
	content  digest
}

// applyImages gives each object only the entries that could match an image of its, so a new tag builds only what uses it.
func (t *tracer) applyImages(l *layer, r *roster) {
	if len(l.Images) == 0 {
		return
	}
	var all, always []*imageEntry
	bySegment := map[string][]*imageEntry{}
	for _, image := range l.Images {
		listed := &imageEntry{
			part:     part{entry: t.newEntry(l, func(k *types.Kustomization) { k.Images = append(k.Images, image) })},
			inserted: &values{Words: []string{image.NewName, image.NewTag, image.Digest, image.TagSuffix}, Partial: true},
			content:  digestOf(fmt.Appendf(nil, "%#v", image)),
		}
		all = append(all, listed)
		if match := plainImage.FindStringSubmatch(image.Name); match != nil {
			bySegment[match[1]] = append(bySegment[match[1]], listed)
		} else {
			always = append(always, listed)
		}
	}
	for _, m := range r.members {
		entries := all
		if !m.moved && !t.custom.images {
			entries = m.imagesAmong(always, bySegment)
		}
		for _, listed := range entries {
			m.take(listed.part, listed.content)
			m.values = append(m.values, listed.inserted)
		}
		if t.custom.images {
			m.join(structureMarks) // The field may be a reference too.
		}
	}
}

// imagesAmong follows the entries that match what another has written.
func (m *member) imagesAmong(always []*imageEntry, bySegment map[string][]*imageEntry) []*imageEntry {
	found := slices.Clone(always)
	look := func(word string) {
		for segment := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '/' || r == ':' || r == '@' }) {
			for _, listed := range bySegment[segment] {
				if !slices.Contains(found, listed) {
					found = append(found, listed)
				}
			}
		}
	}
	for word := range m.words {
		look(word)
	}
	for i := 0; i < len(found); i++ {
		for _, word := range found[i].inserted.Words {
			look(word)
		}
	}
	slices.SortFunc(found, func(a, b *imageEntry) int { return a.order - b.order })
	return found
}
