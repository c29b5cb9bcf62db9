package source

import (
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestAVersionChangesWithAllThatAFileIsReadBy(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{})
	from, err := Open(server.URL, Options{Incremental: true})
	if err != nil {
		t.Fatal(err)
	}
	last := ""
	for _, step := range []struct {
		files   gitserver.Files
		changes bool
	}{
		{gitserver.Files{"a/b.yaml": "1", "a/b/c": "1", "a/b-c": "1"}, true},
		{gitserver.Files{"a/b-c": "2", "other/.gitattributes": "* filter=lfs"}, false},
		{gitserver.Files{"a/b.yaml": "2"}, true},
		{gitserver.Files{".gitattributes": "*.yaml text"}, true},
	} {
		server.Commit(t, step.files)
		checkout, err := from.Checkout(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		version := checkout.Version("a/b.yaml")
		if version == "" || (version != last) != step.changes || checkout.Version("a/b")+checkout.Version("a/none")+checkout.Version("a/b.yaml/c") != "" {
			t.Errorf("after %v the version is %x, and was %x", step.files, version, last)
		}
		last = version
		_ = checkout.Close()
	}
}
