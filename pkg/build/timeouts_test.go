package build

import (
	"testing"
	"time"
)

func TestATimeoutIsTriedAgain(t *testing.T) {
	builder := New(Limits{})
	r := load(t, builder, repositoryOf(t, layout{"app/a.yaml": configMap("a")}))
	before := time.Now()
	builder.children.endIdle()
	builder.children.limits.Time = time.Nanosecond
	if _, problems := renderOf(t, r, "a"); !TimedOut(problems) {
		t.Fatalf("got %v", problems)
	}
	builder.children.limits.Time = 0

	r.ForgetTimeouts(before)
	if _, problems := renderOf(t, r, "a"); !TimedOut(problems) {
		t.Errorf("a newer timeout should be shared; got %v", problems)
	}
	r.ForgetTimeouts(time.Now())
	contains(t, jsonOf(t, r, "a"), `"name":"a"`)
}

func TestAFleetLoadsWhileManifestsAreBuilt(t *testing.T) {
	builder := New(Limits{})
	// This is what a build holds while it runs.
	builder.children.first <- struct{}{}
	load(t, builder, repositoryOf(t, layout{"app/a.yaml": configMap("a")}))
}
