package plan

import (
	"fmt"
	"strings"
	"testing"
)

func TestRisksOfDataMarksAndNames(t *testing.T) {
	const always, never = `clusters: hq: spec: prune: "Always"`, `clusters: hq: spec: prune: "Never"`
	app := func(cue string, objects ...string) revision {
		return revision{withApp + cue, configMaps(1) + strings.Join(objects, "")}
	}
	marked := func(mark, object string) string {
		return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+mark+"}, ", 1)
	}
	in := func(namespace, object string) string {
		return strings.Replace(object, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
	}
	set := func(policy, more string) string {
		return manifest("apps/v1", "StatefulSet", "queue", "spec: {persistentVolumeClaimRetentionPolicy: {"+policy+"}, volumeClaimTemplates: [{metadata: {name: disk}}], "+more+"}")
	}
	job := func(image, more string) string {
		return manifest("batch/v1", "Job", "migrate", "spec: {template: {spec: {containers: [{name: c, image: "+image+"}]}}, "+more+"}")
	}
	claim := func(class string) string {
		return manifest("v1", "PersistentVolumeClaim", "disk", "spec: {storageClassName: "+class+"}")
	}
	secret := func(value string) string { return manifest("v1", "Secret", "s", "stringData: {a: "+value+"}") }
	var (
		definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "databases.example.com", "spec: {group: example.com, names: {kind: Database}}")
		database   = manifest("example.com/v1", "Database", "orders", "")
		stored     = manifest("example.com/v1", "Database", "orders", "spec: {storage: {size: 1Gi}}")
		owned      = strings.Replace(claim("a"), "metadata: {", "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: orders, uid: u}], ", 1)
		reader     = role("Role", `{apiGroups: [""], resources: [pods], verbs: [get]}`)
	)
	const keep, ignore, once, force = "helm.sh/resource-policy: keep", "exclave.dev/reconcile: disabled", "exclave.dev/apply: IfNotPresent", "exclave.dev/recreate: enabled"

	for name, test := range map[string]struct {
		before, after revision
		want          []string
	}{
		"a StatefulSet that deletes its claims": {app("", set("whenDeleted: Delete", "")), app(""), []string{"data: In hq, data would go with StatefulSet queue, which prune: Guarded holds back", "= StatefulSet queue stays", "-Deleted"}},
		"the same under Always":                 {app(always, set("whenDeleted: Delete", "")), app(always), []string{"data: Data is deleted in hq, with StatefulSet queue.", "- StatefulSet queue"}},
		"the same among too many":               {revision{withApp, configMaps(20) + set("whenDeleted: Delete", "")}, app(""), []string{"data: In hq, data would go with StatefulSet queue", "held: In hq, prune: Guarded holds back ConfigMap"}},
		"one that retains them":                 {app("", set("whenScaled: Delete", "")), app(""), []string{"prune: Deleted in hq: StatefulSet queue.", "-data:"}},
		"scaling down":                          {app("", set("whenScaled: Delete", "replicas: 3")), app("", set("whenScaled: Delete", "replicas: 2")), []string{"data: Data is deleted in hq, as StatefulSet queue scales down"}},
		"scaling down to the default":           {app("", set("", "replicas: 3")), app("", set("whenScaled: Delete", "")), []string{"scales down"}},
		"a later first ordinal":                 {app("", set("whenScaled: Delete", "")), app("", set("whenScaled: Delete", "ordinals: {start: 1}")), []string{"scales down"}},
		"scaling up":                            {app("", set("whenScaled: Delete", "replicas: 2")), app("", set("whenScaled: Delete", "replicas: 3")), []string{"0 risks"}},
		"scaling down, retained":                {app("", set("whenDeleted: Delete", "replicas: 3")), app("", set("whenDeleted: Delete", "replicas: 2")), []string{"0 risks"}},
		"a definition and its objects":          {app("", definition, database), app(""), []string{"data: In hq, data would go with Database orders, which prune: Guarded holds back", "hq: 2 held back"}},
		"those under Always":                    {app(always, definition, database), app(always), []string{"data: Data is deleted in hq, with", "Database orders", "hq: 2 pruned"}},
		"those of a marked definition":          {app("", marked(keep, definition), database), app(""), []string{"data: In hq, data would go with Database orders", "1 held back, 1 left in place"}},
		"a changed Workflow": {
			app("", manifest("argoproj.io/v1alpha1", "Workflow", "w", "spec: {entrypoint: a}")), app("", manifest("argoproj.io/v1alpha1", "Workflow", "w", "spec: {entrypoint: b}")),
			[]string{"pods: Deleted and run again in hq: Workflow w."},
		},
		"a custom object alone":       {app("", definition, database), app("", definition), []string{"prune: Deleted in hq: Database orders.", "-data:"}},
		"one that asks for storage":   {app("", stored), app(""), []string{"data: In hq, claims may belong to Database orders"}},
		"the same, unguarded":         {app(always, stored), app(always), []string{"data: Data may be deleted in hq"}},
		"the owner of a claim in Git": {app("", database, owned), app("", owned), []string{"data: In hq, data would go with Database orders"}},

		"a keep mark":               {app(always, marked(keep, claim("a"))), app(always), []string{"held: In hq, Exclave stops managing PersistentVolumeClaim disk", "1 left in place", "-data:"}},
		"a kept binding":            {app("", strings.ReplaceAll(reader, "metadata: {", "metadata: {annotations: {"+keep+"}, ")), app(""), []string{"2 left in place", "-loses"}},
		"the namespace of one kept": {app(always, manifest("v1", "Namespace", "x", ""), in("x", marked(keep, secret("a")))), app(always), []string{"= Namespace x stays: it holds an object that is marked", "-data:"}},
		"Never":                     {app(never, secret("a")), app(never), []string{"held: In hq, Exclave stops managing Secret s", "prune is Never"}},
		"back from Never":           {app(never), app(""), []string{"0 risks"}},
		"from Never to Always":      {app(never), app(always), []string{"data: From here on", "-earlier revisions"}},
		"IfNotPresent":              {app("", marked(once, secret("a"))), app("", marked(once, secret("b"))), []string{"= Secret s stays: it is marked IfNotPresent", "0 risks"}},
		"IfNotPresent, and new":     {app(""), app("", marked(once, secret("a"))), []string{"+ Secret s"}},
		"an ignored StatefulSet":    {app("", set("whenScaled: Delete", "replicas: 3")), app("", marked(ignore, set("whenScaled: Delete", "replicas: 1"))), []string{"= StatefulSet queue stays", "0 risks"}},
		"an ignored new role":       {app(""), app("", marked(ignore, reader)), []string{"so it is not created", "-the right to get pods"}},
		"a changed Job":             {app("", job("a", "")), app("", job("b", "")), []string{"pods: Deleted and run again in hq: Job migrate.", "~ Job migrate is deleted and made again, so"}},
		"a Job's parallelism":       {app("", job("a", "")), app("", job("a", "parallelism: 2")), []string{"if one of these fields is immutable", "0 risks"}},
		"a hook's annotations":      {app("", marked("argocd.argoproj.io/hook: PreSync", job("a", ""))), app("", marked("argocd.argoproj.io/hook: PreSync, a: b", job("a", ""))), []string{"Deleted and run again in hq: Job migrate."}},
		"a kept Job":                {app("", marked(keep, job("a", ""))), app("", marked(keep, job("b", ""))), []string{"-made again"}},
		"a recreated claim":         {app("", claim("a")), app("", marked(force, claim("b"))), []string{"data: Data is deleted in hq if an immutable field changes in PersistentVolumeClaim disk"}},
		"only the mark":             {app("", claim("a")), app("", marked(force, claim("a"))), []string{"0 risks", "-made again"}},

		"another context":          {app(""), app(`clusters: hq: spec: context: "new"`), []string{"ownership: The kubeconfig of hq changes", "left behind in the old cluster", "-adopt"}},
		"a context is spelt":       {app(""), app(`clusters: hq: spec: context: "hq"`), []string{"-ownership"}},
		"a renamed Cluster":        {app("clusters: a: {}"), app(`clusters: b: spec: context: "a"`), []string{"ownership: The cluster that was a is renamed to b", "apply --adopt", "-stops managing"}},
		"renamed, by a Secret":     {app(`clusters: a: spec: kubeconfigSecret: {namespace: "n", name: "k"}`), app(`clusters: b: spec: kubeconfigSecret: {namespace: "n", name: "k"}`), []string{"was a is renamed to b"}},
		"renamed with its context": {app("clusters: a: {}"), app("clusters: b: {}"), []string{"ownership: A Cluster leaves as b joins", "apply --adopt", "stops managing a"}},
		"contexts are swapped":     {app("clusters: {a: {}, b: {}}"), app(`clusters: {a: spec: context: "b", b: spec: context: "a"}`), []string{"was b is renamed to a", "was a is renamed to b"}},
		"a Cluster joins":          {app(""), app("clusters: b: {}"), []string{"0 risks"}},
		"a renamed Fleet":          {app(""), app(`fleet: metadata: name: "new"`), []string{"ownership: The fleet is renamed", "with --adopt"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planOf(t, test.before, test.after)
			lines := p.Text()
			for _, risk := range p.Risks {
				lines = append(lines, fmt.Sprintf("%s: %s", risk.Kind, risk.Message.plain()))
			}
			expect(t, strings.Join(lines, "\n"), test.want)
		})
	}
}
