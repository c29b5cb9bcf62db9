package page

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// key names a parameter of a view's URL.
type key string

// The keys that choose what is shown. Changing one starts each list at its first page.
const (
	searchKey    key = "q"
	showKey      key = "show"
	waveKey      key = "wave"
	clusterKey   key = "cluster"
	objectKey    key = "object"
	homeKey      key = "home"
	hostKey      key = "host"
	namespaceKey key = "namespace"
)

// The keys that hold page numbers: that of a view's main list, and those of the others.
const (
	mainPage       key = "page"
	problemsPage   key = "problems"
	clustersPage   key = "clusters"
	columnsPage    key = "columns"
	objectsPage    key = "objects"
	driftPage      key = "drift"
	linksPage      key = "links"
	heldPage       key = "held"
	nodesPage      key = "nodes"
	namespacesPage key = "namespaces"
)

func filterKeys() []key {
	return []key{searchKey, showKey, waveKey, clusterKey, objectKey, homeKey, hostKey, namespaceKey}
}

func pageKeys() []key {
	return []key{mainPage, problemsPage, clustersPage, columnsPage, objectsPage, driftPage, linksPage, heldPage, nodesPage, namespacesPage}
}

// longestValue holds any name. Each link of a view repeats the values.
const longestValue = 256

// query is a view's URL, without what the page does not know. Its methods return changed copies.
type query struct {
	path, fragment string
	values         map[key]string
}

func queryOf(u *url.URL) query {
	q, given := query{path: u.EscapedPath(), values: map[key]string{}}, u.Query()
	for _, k := range slices.Concat(filterKeys(), pageKeys()) {
		if value := given.Get(string(k)); value != "" {
			q.values[k] = strings.ToValidUTF8(value[:min(len(value), longestValue)], "")
		}
	}
	return q
}

func (q query) get(k key) string { return q.values[k] }

// number reports false for a value that is absent, or is no whole number.
func (q query) number(k key) (int, bool) {
	n, err := strconv.Atoi(q.values[k])
	return n, err == nil
}

// at makes a link lead to the part of the view that has an id.
func (q query) at(id string) query {
	q.fragment = id
	return q
}

// with sets a value, or removes it if it is empty.
func (q query) with(k key, value string) query {
	values := map[key]string{}
	maps.Copy(values, q.values)
	if slices.Contains(filterKeys(), k) {
		maps.DeleteFunc(values, func(k key, _ string) bool { return slices.Contains(pageKeys(), k) })
	}
	values[k] = value
	if value == "" {
		delete(values, k)
	}
	q.values = values
	return q
}

func (q query) href() string {
	values := url.Values{}
	for k, value := range q.values {
		values.Set(string(k), value)
	}
	href := q.path
	if len(values) > 0 {
		href += "?" + values.Encode()
	}
	if q.fragment != "" {
		href += "#" + q.fragment
	}
	return href
}

func appHref(app string) string         { return "/apps/" + url.PathEscape(app) }
func clusterHref(cluster string) string { return "/clusters/" + url.PathEscape(cluster) }
func linkHref(home, host string) string {
	return "/links/" + url.PathEscape(home) + "/" + url.PathEscape(host)
}

// search is the words of a search box, in lower case.
type search []string

const mostWords = 16

func (q query) search(k key) search {
	words := strings.Fields(strings.ToLower(q.get(k)))
	return words[:min(len(words), mostWords)]
}

// found has a bit for each word that is part of one of the texts.
func (s search) found(texts ...string) (bits uint) {
	for i, word := range s {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			bits |= 1 << i
		}
	}
	return bits
}

func (s search) isAll(found uint) bool { return found == 1<<len(s)-1 }

func (s search) matches(texts ...string) bool { return s.isAll(s.found(texts...)) }

// The values of showKey. Any other shows everything.
const (
	showProblems = "problems"
	showRollout  = "rollout"
	showWaiting  = "waiting"
	showRunning  = "running"
	showReady    = "ready"
)

// filters is a list's search box and the choices beside it.
type filters struct {
	Action, Key, Value, Label string
	// Kept carries the other filters through the form.
	Kept    []keptValue
	Choices []choice
	// Chips are the filters that came from a link. Each removes its own.
	Chips []ref
}

type keptValue struct{ Key, Value string }

type choice struct {
	ref
	Chosen bool
}

func (q query) searchBox(k key, label string) filters {
	f := filters{Action: query{path: q.path, fragment: q.fragment}.href(), Key: string(k), Value: q.get(k), Label: label}
	for _, other := range filterKeys() {
		if other != k && q.get(other) != "" {
			f.Kept = append(f.Kept, keptValue{string(other), q.get(other)})
		}
	}
	return f
}

func (q query) choices(shows ...string) []choice {
	choices := []choice{{ref{"All", q.with(showKey, "").href()}, !slices.Contains(shows, q.get(showKey))}}
	for _, show := range shows {
		choices = append(choices, choice{ref{capitalized(show), q.with(showKey, show).href()}, q.get(showKey) == show})
	}
	return choices
}

func (q query) chips(keys ...key) (chips []ref) {
	for _, k := range keys {
		if _, isNumber := q.number(k); q.get(k) != "" && (k != waveKey || isNumber) {
			chips = append(chips, ref{capitalized(string(k)) + " " + q.get(k), q.with(k, "").href()})
		}
	}
	return chips
}

// inWave is true of the chosen wave, and of any if none is chosen.
func (q query) inWave(wave int) bool {
	chosen, ok := q.number(waveKey)
	return !ok || chosen == wave
}
