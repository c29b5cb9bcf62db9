package fleet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// base is a valid fleet, which a golden file adds to unless it has its own base.yaml.
const base = `apiVersion: exclave.dev/v1alpha1
kind: Fleet
metadata: {name: shop}
spec: {image: "example.com/exclave:v1"}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: hub}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: paris, labels: {region: eu, zone: a}}
---
apiVersion: exclave.dev/v1alpha1
kind: Cluster
metadata: {name: ohio, labels: {region: us, zone: b}}
---
apiVersion: exclave.dev/v1alpha1
kind: Peering
metadata: {name: all}
spec: {home: hub, hosts: {names: [paris, ohio]}}
`

func withBase(files map[string]string) fstest.MapFS {
	repo := fstest.MapFS{"clusters/base.yaml": {Data: []byte(base)}}
	for name, text := range files {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return repo
}

func lines(problems fleet.Problems) string {
	var b strings.Builder
	for _, p := range problems {
		fmt.Fprintln(&b, p)
	}
	return b.String()
}

// Each archive holds a repository's files, and last the problems that they give.
func TestMistakes(t *testing.T) {
	names, err := filepath.Glob("testdata/mistakes/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatal("no golden files", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files, want := map[string]string{}, &archive.Files[len(archive.Files)-1]
			for _, file := range archive.Files[:len(archive.Files)-1] {
				files[file.Name] = string(file.Data)
			}
			f, problems := fleet.Load(withBase(files), "clusters")
			if (f == nil) != problems.HasErrors() {
				t.Errorf("fleet = %v beside the problems %v", f, problems)
			}
			if *update {
				want.Data = []byte(lines(problems))
				if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(want.Data), lines(problems)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
