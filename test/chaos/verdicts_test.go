package chaos

import (
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/faults"
)

// TestTheJudgeFindsEachViolation gives it histories whose last write alone is wrong.
func TestTheJudgeFindsEachViolation(t *testing.T) {
	const expires = "the UID of what the test deletes"
	manifest, hosted, original := id{east, configMap, apps, "m"}, id{east, pod, open, "p"}, id{home, pod, open, "p"}
	exclaves := metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "exclave"}}}
	holding := func(at id, value string) change {
		return change{id: at, now: &corev1.ConfigMap{ObjectMeta: exclaves, Data: map[string]string{"value": value}}}
	}
	storing := func(commit string) change {
		return change{id: stateID(east), now: &corev1.ConfigMap{ObjectMeta: exclaves, Data: map[string]string{"state.json": `{"revision": "main@sha1:` + commit + `"}`}}}
	}
	alarm := change{id: stateID(east), now: &corev1.ConfigMap{ObjectMeta: exclaves, Data: map[string]string{"state.json": `{"status": {"notice": "the stored state was damaged"}}`}}}
	copying := func(host, namespace string, mayLeave bool) change {
		return change{id: id{host, secret, namespace, "s"}, now: &corev1.Secret{}, stored: []byte(secretValue(namespace, mayLeave)["value"])}
	}
	theirs := change{id: manifest, now: &corev1.ConfigMap{ObjectMeta: watched(apps, "m", nil)}}
	made := change{id: original, now: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "1"}}}
	ended := change{id: original, now: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "1"}, Status: corev1.PodStatus{Phase: corev1.PodFailed}}}
	runs := change{id: hosted, now: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: open, Name: "p", ManagedFields: exclaves.ManagedFields, Annotations: map[string]string{"exclave.dev/home-uid": "1"},
	}}}
	held, copied := id{east, namespace, "", archive}, id{east, secret, open, "p"}
	migration, withMark := id{east, job, apps, migrate}, id{east, configMap, apps, marked}
	running := func(value string) change {
		j := &batchv1.Job{ObjectMeta: exclaves}
		j.UID, j.Spec.Template.Spec.Containers = expires, []corev1.Container{{Args: []string{value}}}
		return change{id: migration, now: j}
	}
	fallingBack := func(commit string) change {
		record := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: exclaves}
		record.Annotations = map[string]string{"exclave.dev/state": `{"revision": "main@sha1:` + commit + `"}`}
		return change{id: fallbackID(east), now: record}
	}
	tuningTo := func(value string) change {
		o := &corev1.ConfigMap{ObjectMeta: exclaves}
		o.Annotations = map[string]string{tuning: value}
		return change{id: tuned, now: o}
	}
	hostsSecret := change{id: copied, now: &corev1.Secret{ObjectMeta: watched(open, "p", map[string]string{linkLabel: "home-to-east"})}}
	vanishing := change{id: hosted, now: runs.now.DeepCopyObject().(object)}
	vanishing.now.SetUID(expires)
	pushes := []push{
		{commit: commit{id: "old", values: map[id]string{manifest: "1", migration: "1"}}, first: true},
		{commit: commit{id: "bad", values: map[id]string{manifest: "2"}, flaw: brokenFleet}},
		{commit: commit{id: "new", values: map[id]string{manifest: "3", migration: "3"}}},
	}
	for name, test := range map[string]struct {
		want    faults.Invariant
		history []change
	}{
		"a bad commit is taken":               {equalsGit, []change{storing("old"), storing("bad")}},
		"a bad commit's value is written":     {equalsGit, []change{holding(manifest, "1"), holding(manifest, "2")}},
		"another's object is changed":         {ownOnly, []change{theirs, theirs}},
		"another's object is deleted":         {ownOnly, []change{theirs, {id: manifest}}},
		"a manifest in Git is deleted":        {prunesRight, []change{storing("new"), holding(manifest, "3"), {id: manifest}}},
		"a namespace is deleted":              {prunesRight, []change{{id: held, now: &corev1.Namespace{ObjectMeta: exclaves}}, {id: held}}},
		"a running pod is deleted":            {prunesRight, []change{made, runs, {id: hosted}}},
		"a running pod is failed at home":     {prunesRight, []change{made, runs, ended}},
		"a running pod's Secret is deleted":   {prunesRight, []change{made, {id: copied, now: &corev1.Secret{ObjectMeta: exclaves}}, runs, {id: copied}}},
		"the revision goes back":              {onlyForwards, []change{storing("old"), storing("new"), storing("old")}},
		"a value goes back":                   {onlyForwards, []change{holding(manifest, "3"), holding(manifest, handValue), holding(manifest, "1")}},
		"a pod is made again":                 {runsOnce, []change{runs, {id: hosted}, runs}},
		"a vanished pod is made again":        {runsOnce, []change{made, vanishing, {id: hosted}, runs}},
		"a copy overwrites the host's Secret": {ownOnly, []change{hostsSecret, {id: copied, now: &corev1.Secret{ObjectMeta: exclaves}}}},
		"a pod gets the host's Secret":        {ownOnly, []change{made, hostsSecret, runs}},
		"an ignored field is put back":        {ignoredStays, []change{tuningTo(tuningInGit), tuningTo("live"), tuningTo("live"), tuningTo(tuningInGit)}},
		"sound state is called damaged":       {stateHolds, []change{storing("old"), alarm}},
		"a Job runs again":                    {jobsRunOnce, []change{storing("old"), running("1"), {id: migration}, storing("new"), running("3"), {id: migration}, running("3")}},
		"a marked object is deleted":          {prunesRight, []change{holding(withMark, ""), {id: withMark}}},
		"the fallback record is forgotten":    {onlyForwards, []change{storing("old"), fallingBack("new"), storing("old"), {id: fallbackID(east)}}},
		"a Secret leaves its region":          {secretsStay, []change{copying(east, regional, true), copying(west, regional, true)}},
		"a Secret crosses after a revocation": {secretsStay, []change{copying(east, moving, true), copying(west, moving, true)}},
		"a Secret that must stay crosses":     {secretsStay, []change{copying(east, open, true), copying(east, open, false)}},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJudge(&faults.Tally{})
			j.excuses.deletedByHand(expires)
			expectLastIsWrong(t, j, pushes, test.history, test.want)
		})
	}
}

func TestTheJudgeFindsEachViolationOfApps(t *testing.T) {
	pushes := []push{{commit: firstCommit()}}
	for _, edit := range []func(*commit){
		func(c *commit) { c.renew(db, ""); c.renew(api, "") },              // 1
		func(c *commit) { c.renew(db, east); c.renew(web, "") },            // 2
		func(c *commit) { c.renew(db, ""); c.apps[db].broken = true },      // 3
		func(c *commit) { c.mend(db, false); c.renew(db, "") },             // 4
		func(c *commit) { c.renew(api, east) },                             // 5
		func(c *commit) { c.apps[api].name = "renamed" },                   // 6
		func(c *commit) { c.renew(db, ""); c.apps[db].suspendedIn = home }, // 7
	} {
		next := pushes[len(pushes)-1].commit
		next.number++
		edit(&next)
		pushes = append(pushes, push{commit: next})
	}
	write := func(at id, value string) change {
		exclaves := metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "exclave"}}}
		return change{id: at, now: &corev1.ConfigMap{ObjectMeta: exclaves, Data: map[string]string{"value": value}}}
	}
	// all writes a commit's content of an App, and one only its first object.
	all := func(number int, p part, cluster string) (changes []change) {
		for _, at := range pushes[number].objectsOf(p, cluster) {
			changes = append(changes, write(at, pushes[number].dataIn(p, at)["value"]))
		}
		return changes
	}
	one := func(number int, p part, cluster string) []change { return all(number, p, cluster)[:1] }
	deletion := func(name string) []change { return []change{{id: id{east, configMap, shop, name}}} }
	failing := slices.Concat(all(1, db, east), all(1, api, east), all(4, db, east), all(5, api, east))
	for name, test := range map[string]struct {
		want    faults.Invariant
		history [][]change
	}{
		"a dependant goes first":                {dependenciesFirst, [][]change{all(0, db, east), all(0, api, east), one(1, api, east)}},
		"it follows half of its dependency":     {dependenciesFirst, [][]change{one(1, db, east), one(1, api, east)}},
		"it follows a dependency that fails":    {dependenciesFirst, [][]change{all(1, db, east), all(1, api, east), all(2, db, east), one(2, web, east)}},
		"it goes before the manifests":          {dependenciesFirst, [][]change{one(0, extra, east)}},
		"a later wave goes first":               {wavesHold, [][]change{all(1, db, home), one(1, db, west)}},
		"bad content reaches a later wave":      {wavesHold, [][]change{all(2, db, home), all(2, db, east), one(2, db, west)}},
		"what does not build is written":        {equalsGit, [][]change{one(3, db, east)}},
		"what is suspended is written":          {equalsGit, [][]change{one(7, db, east), one(7, db, home)}},
		"an App under Halt goes back":           {onlyForwards, [][]change{all(1, db, east), all(2, db, east), one(1, db, east)}},
		"a rollback is to content never had":    {onlyForwards, [][]change{all(0, db, east), failing, one(0, api, east)}},
		"rolled-back content is tried again":    {staysRolledBack, [][]change{failing, all(1, api, east), deletion("api-only-5"), one(5, api, east)}},
		"a renamed App's object is deleted":     {movesKeep, [][]change{failing, deletion("api-a")}},
		"an object that only moves is deleted":  {movesKeep, [][]change{all(0, db, east), deletion(wanderer)}},
		"the newest content's object is pruned": {movesKeep, [][]change{all(4, db, east), all(7, db, east), deletion("db-only-4"), deletion("db-only-7")}},
	} {
		t.Run(name, func(t *testing.T) {
			expectLastIsWrong(t, newJudge(&faults.Tally{}), pushes, slices.Concat(test.history...), test.want)
		})
	}
}

func TestEachWrongRequestIsFound(t *testing.T) {
	theirs, ours := squatters[0].id, id{east, secret, open, "copy"}
	objects := map[id]object{theirs: &corev1.Secret{ObjectMeta: watched(open, theirs.name, nil)}, ours: &corev1.Secret{}}
	var log requestLog
	send := func(by role, at id, resource string) []request {
		r := httptest.NewRequest(http.MethodDelete, path.Join("/api/v1/namespaces", at.namespace, resource, at.name), nil)
		log.add(by, at.cluster, &http.Response{Request: r, StatusCode: http.StatusForbidden})
		return log.since(time.Time{})
	}
	send(agent, ours, "secrets")
	send(agent, theirs, "configmaps")
	right := send(reconciler, theirs, "secrets")
	if found := slices.Concat(trespasses(right, objects), needlessRepairs(right)); len(found) > 0 {
		t.Errorf("right requests gave: %s", found)
	}
	expectOnly(t, trespasses(send(agent, theirs, "secrets"), objects), ownOnly, theirs)
	expectOnly(t, needlessRepairs(send(reconciler, tuned, "configmaps")), ignoredStays, tuned)
}

func TestASquattedPodMustSayWhyItWaits(t *testing.T) {
	objects := map[id]object{}
	var last id
	for _, s := range squatters {
		last = id{home, pod, s.namespace, s.name}
		objects[last] = &corev1.Pod{Status: corev1.PodStatus{Reason: "NameTaken"}}
	}
	objects[last] = &corev1.Pod{}
	expectOnly(t, notRefused(objects, commit{}), ownOnly, last)
}

func TestDriftMustNotLast(t *testing.T) {
	at := lastingManifests(east)[1]
	head := commit{values: map[id]string{at: "1"}}
	holding := func(data map[string]string) faults.Violations {
		o := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetLabel: fleetName}}, Data: data}
		return slices.DeleteFunc(differences(map[id]object{at: o}, head), func(v faults.Violation) bool { return strings.Contains(v.What, "is not at rest") })
	}
	if found := holding(map[string]string{"value": "1", "same": "always"}); len(found) > 0 {
		t.Errorf("Git's content gave: %s", found)
	}
	expectOnly(t, holding(map[string]string{"value": handValue, "same": "always"}), equalsGit, at)
	expectOnly(t, holding(map[string]string{"value": "1"}), equalsGit, at)
}

func expectOnly(t *testing.T, found faults.Violations, want faults.Invariant, at id) {
	t.Helper()
	if len(found) != 1 || found[0].Of != want || !strings.Contains(found[0].What, at.String()) {
		t.Errorf("want only that %s is not true of %s, and got: %s", want, at, found)
	}
}

func expectLastIsWrong(t *testing.T, j *judge, pushes []push, history []change, want faults.Invariant) {
	for i, c := range history {
		c.old, c.seen = j.objects[c.id], time.Now()
		found := j.review([]change{c}, pushes)
		caught := slices.ContainsFunc(found, func(v faults.Violation) bool { return v.Of == want })
		if last := i == len(history)-1; last && !caught || !last && len(found) > 0 {
			t.Errorf("write %d gave: %s", i, found)
		}
	}
}
