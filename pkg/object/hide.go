package object

import (
	"encoding/json"
	"slices"
	"strings"
)

// Hidden stands for a value that is not shown.
const Hidden = `"***"`

// Hide returns the change without its values.
func (f FieldChange) Hide() FieldChange {
	if f.From != nil {
		f.From = json.RawMessage(Hidden)
	}
	if f.To != nil {
		f.To = json.RawMessage(Hidden)
	}
	return f
}

// HideValues hides both sides of each change in which one of some secret texts appears.
func HideValues(fields []FieldChange, secrets []string) []FieldChange {
	fields = slices.Clone(fields)
	for _, secret := range secrets {
		quoted := encode(secret)
		escaped := string(quoted[1 : len(quoted)-1])
		for i, field := range fields {
			if strings.Contains(string(field.From), escaped) || strings.Contains(string(field.To), escaped) || strings.Contains(field.Path, secret) {
				fields[i] = field.Hide()
				fields[i].Path = strings.ReplaceAll(field.Path, secret, "***")
			}
		}
	}
	return fields
}
