package source

import (
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestAVersionChangesWhenAttributesMove(t *testing.T) {
	var versions [2]string
	for i, name := range []string{".gitattributes", "a/.gitattributes"} {
		server := gitserver.Start(t, gitserver.Options{})
		server.Commit(t, gitserver.Files{"a/b.yaml": "1", name: "/b.yaml filter=lfs"})
		from, err := Open(server.URL, Options{})
		if err != nil {
			t.Fatal(err)
		}
		checkout, err := from.Checkout(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		versions[i] = checkout.Version("a/b.yaml")
		_ = checkout.Close()
	}
	if versions[0] == versions[1] {
		t.Errorf("both versions are %x", versions[0])
	}
}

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
