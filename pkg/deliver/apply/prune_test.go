package apply

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/render"
)

func object(apiVersion, kind, namespace, name string) render.Object {
	return render.Object{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name, JSON: []byte(`{}`)}
}

func generated(o render.Object) render.Object { o.Generated = true; return o }

func configMaps(first, count int) []render.Object {
	objects := make([]render.Object, count)
	for i := range objects {
		objects[i] = object("v1", "ConfigMap", "app", fmt.Sprint("c", first+i))
	}
	return objects
}

func TestDecidePrune(t *testing.T) {
	type revisions = [][]render.Object
	type counts struct{ Delete, Held, Mass, Release int }
	namespace := object("v1", "Namespace", "", "app")
	data := []render.Object{
		namespace, object("v1", "PersistentVolumeClaim", "app", "disk"), object("v1", "PersistentVolume", "", "disk"),
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "gadgets.example.com"),
	}
	kept := object("v1", "Secret", "app", "s")
	kept.JSON = []byte(`{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
	for name, test := range map[string]struct {
		mode      fleet.Prune
		revisions revisions
		want      counts
	}{
		"one of twenty":                   {fleet.PruneGuarded, revisions{configMaps(0, 20), configMaps(1, 19)}, counts{Delete: 1}},
		"exactly half":                    {fleet.PruneGuarded, revisions{configMaps(0, 20), configMaps(0, 10)}, counts{Delete: 10}},
		"over half":                       {fleet.PruneGuarded, revisions{configMaps(0, 20), configMaps(0, 9)}, counts{Held: 11, Mass: 11}},
		"all of ten":                      {fleet.PruneGuarded, revisions{configMaps(0, 10), nil}, counts{Delete: 10}},
		"all of twenty, under Always":     {fleet.PruneAlways, revisions{configMaps(0, 20), nil}, counts{Delete: 20}},
		"most of them come back":          {fleet.PruneGuarded, revisions{configMaps(0, 20), nil, configMaps(1, 19)}, counts{Delete: 1}},
		"growth does not free them":       {fleet.PruneGuarded, revisions{configMaps(0, 20), configMaps(100, 30), configMaps(100, 90)}, counts{Held: 20, Mass: 20}},
		"data, under Guarded":             {fleet.PruneGuarded, revisions{data, nil}, counts{Held: 4}},
		"data, under Always":              {fleet.PruneAlways, revisions{data, nil}, counts{Delete: 4}},
		"a namespace still in use":        {fleet.PruneAlways, revisions{append(configMaps(0, 1), namespace), configMaps(0, 1)}, counts{Held: 1}},
		"a mapped namespace":              {fleet.PruneAlways, revisions{{generated(namespace)}, nil}, counts{Release: 1}},
		"Never":                           {fleet.PruneNever, revisions{configMaps(0, 2), nil}, counts{Release: 2}},
		"a third, and then another third": {fleet.PruneGuarded, revisions{configMaps(0, 30), configMaps(0, 20), configMaps(0, 11)}, counts{Held: 19, Mass: 19}},
		"marked to be kept":               {fleet.PruneAlways, revisions{{kept}, nil}, counts{Release: 1}},
		"a mark that Git took away":       {fleet.PruneGuarded, revisions{{kept}, {object("v1", "Secret", "app", "s")}, nil}, counts{Delete: 1}},
		"a mark on a generated object":    {fleet.PruneGuarded, revisions{{generated(kept)}, nil}, counts{Delete: 1}},
		"a revoked right, under Never": {
			fleet.PruneNever, revisions{{generated(object("rbac.authorization.k8s.io/v1", "Role", "app", "r"))}, nil}, counts{Delete: 1},
		},
		"another API version": {
			fleet.PruneAlways, revisions{{object("autoscaling/v1", "HorizontalPodAutoscaler", "", "h")}, {object("autoscaling/v2", "HorizontalPodAutoscaler", "default", "h")}}, counts{},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var inv Inventory
			for i, objects := range test.revisions {
				inv = inv.Advance(fmt.Sprint(i), objects)
			}
			plan := inv.DecidePrune(test.mode)
			got := counts{Delete: len(plan.Delete), Held: len(plan.Held), Release: len(plan.Release)}
			got.Mass = len(slices.DeleteFunc(plan.Held, func(h Held) bool { return !h.Mass }))
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDeletingSomeByHandReleasesNoOthers(t *testing.T) {
	inv := Inventory{}.Advance("1", configMaps(0, 20)).Advance("2", configMaps(0, 9))
	inv.Leftovers = inv.Leftovers[5:]
	if plan := inv.Advance("3", configMaps(0, 9)).DecidePrune(fleet.PruneGuarded); len(plan.Delete) > 0 || len(plan.Held) != 6 {
		t.Errorf("got %+v", plan)
	}
}

func TestWhatLeftUnderNeverIsNeverDeleted(t *testing.T) {
	inv := Inventory{}.Advance("1", configMaps(0, 30)).Advance("2", configMaps(0, 25)).Settle(fleet.PruneNever).Advance("3", configMaps(0, 24))
	if plan := inv.DecidePrune(fleet.PruneAlways); len(plan.Delete) != 1 || len(plan.Release) != 5 {
		t.Errorf("got %+v", plan)
	}
}

func TestWhatASkippedRevisionKeptIsKept(t *testing.T) {
	all := configMaps(0, 4)
	marked := all[1]
	marked.JSON = []byte(`{"metadata":{"annotations":{"exclave.dev/prune":"disabled"}}}`)
	inv := Inventory{}.Advance("1", all)
	inv.Foresee([]render.Object{marked, all[2]}, fleet.PruneNever)
	inv = inv.Advance("1", all)
	inv.Foresee(all[2:], fleet.PruneGuarded)
	inv.Foresee(nil, fleet.PruneGuarded)
	want := Pruning{Release: []Ref{RefOf(all[0]), RefOf(all[1])}, Delete: []Ref{RefOf(all[2]), RefOf(all[3])}}
	if diff := cmp.Diff(want, inv.Advance("4", nil).DecidePrune(fleet.PruneGuarded)); diff != "" {
		t.Error(diff)
	}
}

func TestNoPassDeletesOverHalf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(smallCluster+1, 40).Draw(t, "count")
		inv, left := Inventory{}.Advance("first", configMaps(0, count)), count
		for i := range rapid.IntRange(1, 6).Draw(t, "revisions") {
			left = rapid.IntRange(0, left).Draw(t, "left")
			inv = inv.Advance(fmt.Sprint(i), configMaps(0, left))
		}
		if plan := inv.DecidePrune(fleet.PruneGuarded); 2*len(plan.Delete) > count {
			t.Fatalf("it deletes %d of %d", len(plan.Delete), count)
		}
	})
}

func TestARunOutlivesAChangeOfIgnoreRules(t *testing.T) {
	job := object("batch/v1", "Job", "app", "j")
	job.JSON = []byte(`{"apiVersion":"batch/v1","kind":"Job"}`)
	inv := Inventory{Entries: []Entry{{Object: job, Receipt: 7}, {Object: job, Receipt: runFailed}, {Object: job}}}
	inv.VoidReceipts(nil, []fleet.IgnoreRule{{Paths: []string{"/spec/suspend"}}})
	if got := []Receipt{inv.Entries[0].Receipt, inv.Entries[1].Receipt, inv.Entries[2].Receipt}; !slices.Equal(got, []Receipt{runCreated, runFailed, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestARevertDoesNotRunAJobAgain(t *testing.T) {
	first := object("batch/v1", "Job", "app", "j")
	second := first
	second.JSON = []byte(`{"spec":{}}`)
	for name, test := range map[string]struct {
		between []render.Object
		receipt Receipt
		want    Receipt
	}{
		"after a change that was refused": {[]render.Object{second}, 0, runSucceeded},
		"after a change that ran":         {[]render.Object{second}, runFailed, 0},
		"after a removal that was held":   {nil, 0, runSucceeded},
	} {
		inv := Inventory{Entries: []Entry{{Object: first, Receipt: runSucceeded}}}.Advance("2", test.between).Advance("3", test.between)
		for i := range inv.Entries {
			inv.Entries[i].Receipt = test.receipt
		}
		if got := inv.Advance("4", []render.Object{first}).Entries[0].Receipt; got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestInventoryListsAllThatWasEverWantedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var inv Inventory
		ever := map[Identity]int{}
		for i := range rapid.IntRange(1, 6).Draw(t, "revisions") {
			objects := configMaps(rapid.IntRange(0, 10).Draw(t, "first"), rapid.IntRange(0, 10).Draw(t, "count"))
			for _, o := range objects {
				ever[RefOf(o).Identity()] = 1
			}
			inv = inv.Advance(fmt.Sprint(i), objects)
		}
		listed := map[Identity]int{}
		for _, entry := range inv.Entries {
			listed[RefOf(entry.Object).Identity()]++
		}
		for _, leftover := range inv.Leftovers {
			listed[leftover.Identity()]++
		}
		if diff := cmp.Diff(ever, listed); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestOnlyUnchangedObjectsKeepTheirReceipts(t *testing.T) {
	objects := configMaps(0, 2)
	inv := Inventory{}.Advance("1", objects)
	inv.Entries[0].Receipt, inv.Entries[1].Receipt = 7, 7
	objects[1].JSON = []byte(`{"data":{}}`)
	if next := inv.Advance("2", objects); next.Entries[0].Receipt != 7 || next.Entries[1].Receipt != 0 {
		t.Errorf("got %+v", next.Entries)
	}
}
