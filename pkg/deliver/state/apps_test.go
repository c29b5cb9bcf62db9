package state

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/exclave-dev/exclave/pkg/object"
)

func headWithApps(count, messageWords int) Head {
	head := Head{AppSummary: AppSummary{Count: count}}
	for i := range count {
		app := App{Name: fmt.Sprint("app-", i), Version: AppVersion{Content: rand.Text()[:16]}}
		for range messageWords {
			app.Status.Message += rand.Text()
		}
		for range 10 {
			app.History = append(app.History, Release{AppVersion: AppVersion{Content: rand.Text()[:16]}, Message: rand.Text()[:min(messageWords, 26)]})
		}
		head.Apps = append(head.Apps, app)
	}
	return head
}

func TestAppsAreStoredWholeOrTrimmedToFit(t *testing.T) {
	for _, test := range []struct {
		words, mostBytes int
		whole            bool
	}{{1, mostAppBytes, true}, {100, mostAppBytes, false}, {0, mostFallbackAppBytes, false}} {
		head := headWithApps(1000, test.words)
		packed, err := packApps(head, test.mostBytes)
		got, readErr := withApps(Head{AppSummary: head.AppSummary}, packed)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatalf("%+v: %v", test, err)
		}
		if cmp.Equal(got, head) != test.whole || got.Apps[999].Version != head.Apps[999].Version {
			t.Errorf("%+v: got %+v", test, got.Apps[999])
		}
	}
}

func TestAppsThatHaveBeenRemovedFromAHeadAreDamage(t *testing.T) {
	for _, packed := range [][]byte{nil, []byte("altered")} {
		if _, err := withApps(headWithApps(2, 0), packed); !errors.Is(err, ErrDamaged) {
			t.Errorf("%q: got %v", packed, err)
		}
	}
}

func TestContentForARollbackIsKeptOnlyInSecrets(t *testing.T) {
	now := object.Object{APIVersion: "v1", Kind: "Secret", Name: "s", App: "web", JSON: []byte(`{"password":"new"}`)}
	before := now
	before.JSON = []byte(`{"password":"old"}`)
	inv := object.Inventory{Entries: []object.Entry{{Object: now}}, Leftovers: []object.Leftover{{Ref: object.Ref{Name: "gone"}, App: "web"}}, Previous: []object.Object{before}}
	salt := bytes.Repeat([]byte{1}, saltBytes)
	chunks, splitErr := split(inv, salt)
	got, joinErr := join(chunks)
	outline, packErr := packOutline(inv, salt)
	zipped, decodeErr := base64.StdEncoding.DecodeString(outline)
	text, inflateErr := inflate(zipped)
	if err := errors.Join(splitErr, joinErr, packErr, decodeErr, inflateErr); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(inv, got); diff != "" || strings.Contains(string(text), "password") {
		t.Errorf("%s\nthe outline is %s", diff, text)
	}
}
