package output

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// WithLabel is WithLabels for one label and an Object's JSON, which is compact and sorted.
// It seldom decodes anything, since each commit labels every manifest of every cluster again.
func WithLabel(object json.RawMessage, key, value string) (json.RawMessage, error) {
	entry, err := json.Marshal(map[string]string{key: value})
	if err != nil {
		return nil, err
	}
	metadata := gjson.GetBytes(object, "metadata")
	into, name, text := metadata.Get("labels"), key, entry[1:len(entry)-1]
	if !into.Exists() {
		into, name, text = metadata, "labels", slices.Concat([]byte(`"labels":`), entry)
	}
	// at is where the first greater key begins, or else the closing brace.
	end := into.Index + len(into.Raw) - 1
	at, fits := end, into.IsObject() && len(into.Raw) > len("{}")
	for other, held := range into.ForEach {
		fits = fits && other.Str != name && (name != key || held.Type == gjson.String)
		if other.Str > name {
			at = min(at, other.Index)
		}
	}
	switch {
	case !fits:
		return WithLabels(object, map[string]string{key: value})
	case at == end:
		return slices.Concat(object[:at], []byte(","), text, object[at:]), nil
	default:
		return slices.Concat(object[:at], text, []byte(","), object[at:]), nil
	}
}
