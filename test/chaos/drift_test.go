package chaos

import (
	"fmt"
	"time"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// tuned is a manifest with an annotation that Git states, and that its cluster's drift.ignore leaves to others.
var tuned = lastingManifests(west)[1]

const tuning, tuningInGit = "tuning", "git"

// quietDrift makes the changes that only an object's fingerprint shows. A person's edit is
// noticed without it, by the field manager that it leaves behind. The fleet must be at rest.
func (w *world) quietDrift() (found faults.Violations) {
	began := time.Now()
	for _, edit := range []struct {
		at             id
		manager, patch string
	}{
		{tuned, controller, fmt.Sprintf(`{"metadata": {"annotations": {%q: "live"}}}`, tuning)},
		// Once this is repaired, the same watch has shown the change before it.
		{lastingManifests(west)[2], controller, newValue(configMap)},
		{lastingManifests(east)[3], controller, newValue(secret)},
		{db.lasting(east)[1], controller, newValue(configMap)},
		// Nobody owns a field that has gone.
		{lastingManifests(home)[1], person, `{"data": {"same": null}}`},
	} {
		lab.Eventually(w, "an edit of "+edit.at.String(), func() error {
			return podtest.Want(w.patchAs(edit.manager, edit.at, edit.patch) != "", "it has failed")
		})
	}
	found = w.check()
	return append(found, needlessRepairs(w.requests.since(began))...)
}

// ignoredField lets only a new object get Git's value.
func (j *judge) ignoredField(c change) {
	if c.id == tuned && c.old != nil && c.now != nil {
		if was, is := c.old.GetAnnotations()[tuning], c.now.GetAnnotations()[tuning]; was != tuningInGit && is != was {
			j.accuse(ignoredStays, c, fmt.Sprintf("had its %s changed from %q to %q", tuning, was, is))
		}
	}
}
