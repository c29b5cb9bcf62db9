package links

import (
	"slices"
	"testing"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/render"
	"github.com/exclave-dev/exclave/test/rendered"
)

func TestADepartureThatIsOverLeavesWhatGitRenders(t *testing.T) {
	home := func(namespaces string) (*fleet.Fleet, []render.Object) {
		f := rendered.Fleet(t, `clusters: {a: spec: {}, b: spec: {}}
peerings: p: spec: {home: "a", hosts: names: ["b"]}
policies: p: spec: {home: "a", namespaces: `+namespaces+`}`)
		objects, _ := rendered.Cluster(t, render.Input{Fleet: f}, "a")
		return f, objects
	}
	_, before := home(`["stays", "leaves"]`)
	f, after := home(`["stays"]`)
	retained := Retain(f, before, after)
	departures := Departures(retained)
	if !slices.Equal(departures, []Departure{{Link: "a-to-b", Namespace: "leaves"}}) {
		t.Fatalf("the departures are %v", departures)
	}
	if inventory := (apply.Inventory{}); !inventory.Advance("", Release(retained, departures)).SameObjects(inventory.Advance("", after)) {
		t.Error("the objects differ from a fresh render, so `exclave diff` would find a difference")
	}
}
