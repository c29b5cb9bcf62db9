// Package must ends a test at a step that has to work for the rest to mean anything.
package must

import (
	"testing"

	"sigs.k8s.io/yaml"
)

// Succeed ends the test if there is an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Parse reads a value from YAML, in which an unknown field is a mistake.
func Parse[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	Succeed(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}
