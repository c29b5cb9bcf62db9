package status

import (
	"errors"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

func TestSnapshotKeepsWhatWasKnownOfALostCluster(t *testing.T) {
	source := reconcile.SourceView{Fleet: &fleet.Fleet{
		Clusters: []fleet.Cluster{{Meta: fleet.Meta{Name: "a"}}, {Meta: fleet.Meta{Name: "b"}}}, Apps: []fleet.App{{Meta: fleet.Meta{Name: "web"}}},
	}}
	ready := state.Status{Reason: state.Ready}
	a := &news{reading: readingOf(state.Record{Exists: true, Head: state.Head{Revision: "r1", Status: ready, Apps: []state.App{{Name: "web", Status: ready}}}})}
	all, c := map[string]*news{"a": a, "b": noNews()}, composer{}

	before, _ := c.compose(source, all)
	if b := before.Cluster("b"); !b.Loading || b.App("web").Reason != state.Unknown {
		t.Errorf("a cluster that has not answered is %+v", b)
	}
	if _, changed := c.compose(source, all); changed {
		t.Error("the same news makes another snapshot")
	}

	heard := time.Now()
	a.lose(errors.New("https://me:password@a: no answer"), heard)
	a.lose(errors.New("https://me:password@a: no answer"), heard.Add(time.Minute))
	after, _ := c.compose(source, all)
	lost := after.Cluster("a")
	if lost.Reason != state.Unreachable || lost.Message != "https://a: no answer" || !lost.LastSeen.Equal(heard) || lost.Revision != "r1" || !lost.App("web").Ready {
		t.Errorf("a lost cluster is %+v", lost)
	}
	if !before.Cluster("a").Ready {
		t.Error("an earlier snapshot has changed")
	}
}

func TestLags(t *testing.T) {
	for _, test := range []struct {
		valid, judged string
		want          bool
	}{{"main@sha1:a", "main@sha1:a", false}, {"main@sha1:b", "main@sha1:a", true}, {"sha256:b", "main@sha1:a", false}, {"", "sha256:a", false}} {
		if got := (Fleet{ValidRevision: test.valid}).Lags(&Cluster{Judged: test.judged}); got != test.want {
			t.Errorf("%+v gives %t", test, got)
		}
	}
}

func TestOriginHoldsNoCredentials(t *testing.T) {
	for want, app := range map[string]fleet.App{
		"chart web from oci://example.com/charts": {Chart: &fleet.Chart{Name: "web", Repository: "oci://me:p@ss@example.com/charts"}},
		"web in https://example.com/r.git":        {Path: fleet.Manifest{Path: "web"}, From: &fleet.From{Git: "https://token@example.com/r.git"}},
		"web in git@example.com:r":                {Path: fleet.Manifest{Path: "web"}, From: &fleet.From{Git: "git@example.com:r"}},
	} {
		if got := originOf(&app); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
