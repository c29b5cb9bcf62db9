package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/source/fetch"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/registry"
)

// fetching returns a Builder that fetches, with no cache and no logins.
func fetching(t testing.TB) *Builder {
	b := New(Limits{})
	b.Fetcher = fetch.New(fetch.Options{Credentials: fetch.Credentials{Dir: t.TempDir()}})
	return b
}

// lockAt writes the lock file of the fleet in a folder anew, unless a source cannot be had.
func lockAt(t testing.TB, dir string) Locked {
	t.Helper()
	b := fetching(t)
	resolver := b.Fetcher.(*fetch.Fetcher).Resolver()
	defer resolver.Close()
	locker := &Locker{Resolve: resolver.Resolve}
	r, err := locker.Load(t.Context(), b, dir, "clusters", pinnedIn(t, dir))
	must.Succeed(t, err)
	defer r.Close()
	must.Succeed(t, locker.Find(t.Context(), r))
	locked := locker.Result()
	if locked.Failures == nil {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, "exclave.lock"), lockfile.Lock{Pins: locked.Pins}.Format(), 0o600))
	}
	return locked
}

func pinnedIn(t testing.TB, dir string) source.Pinned {
	from, err := source.Open(dir, source.Options{})
	must.Succeed(t, err)
	return from.Pinned(time.Minute)
}

// appsOf is a fleet whose cluster a has an App, named by the letters from p on, for each spec.
func appsOf(specs ...string) layout {
	text := []byte(fleetOf(""))
	for i, spec := range specs {
		text = fmt.Appendf(text, "---\n{apiVersion: exclave.dev/v1alpha1, kind: App, metadata: {name: %c}, spec: {clusters: {}, %s}}\n", 'p'+i, spec)
	}
	return layout{"clusters/fleet.yaml": string(text)}
}

// summary lists the objects of cluster a, and then the problems.
func summary(t testing.TB, r *Repository) string {
	t.Helper()
	all, err := r.Render(t.Context(), "a", nil)
	must.Succeed(t, err)
	var text strings.Builder
	for _, o := range all.AllObjects() {
		fmt.Fprintf(&text, "%s\n", o.JSON)
	}
	return text.String() + fmt.Sprint(all.AllProblems())
}

func TestRemoteKustomizations(t *testing.T) {
	t.Parallel()
	git, inner, web := gitserver.Start(t, gitserver.Options{}), gitserver.Start(t, gitserver.Options{}), registry.Start(t, registry.Options{})
	inner.Commit(t, gitserver.Files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("nested")})
	git.Commit(t, gitserver.Files{
		"common/kustomization.yaml": "resources: [a.yaml, '" + inner.URL + "']", "common/a.yaml": configMap("base"),
		"overlay/kustomization.yaml":   "resources: [../common]\nnamePrefix: remote-",
		"component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {by: component}",
	})
	git.Tag(t, "v1")
	git.Commit(t, gitserver.Files{"common/a.yaml": configMap("later")})
	file := func(name, text string) string { return web.SetFile(name, []byte(text)) }
	kustomization := fmt.Sprintf(`resources: ['%[1]s//overlay?ref=v1', '%s', '%s']
components: ['git::%[1]s/component']
patches: [{path: '%[4]s'}]
configMapGenerator: [{name: generated, files: ['%[5]s', 'other=%[5]s'], envs: ['%[6]s']}]
transformers: ['%[7]s']
commonAnnotations: {source: '%[2]s'}
`, git.URL, file("/v1/install.yaml", configMap("file")), file("/manifest", configMap("bare")), file("/patch.yaml", configMap("file")+"data: {is: patched}"),
		file("/notes.txt", "text"), file("/values.env", "KEY=value"),
		file("/labels.yaml", "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, labels: {by: transformer}, fieldSpecs: [{path: metadata/labels, create: true}]}"))
	for name, files := range map[string]layout{
		"manifests":      {"app/kustomization.yaml": kustomization},
		"at the top":     {"kustomization.yaml": kustomization, "clusters/fleet.yaml": fleetOf("manifests: [kustomization.yaml]")},
		"an App's patch": {"deep/app/kustomization.yaml": "\ufeff" + strings.ReplaceAll(kustomization, "\n", "\r\n"), "clusters/fleet.yaml": appsOf("path: deep/app, namespace: web")["clusters/fleet.yaml"]},
	} {
		t.Run(name, func(t *testing.T) {
			dir, before := repositoryOf(t, files), len(web.Requests())+git.Listings()
			contains(t, summary(t, load(t, fetching(t), dir)), "kustomization.yaml:1:13: ", git.URL+" at v1 is not in exclave.lock; run `exclave lock`")
			if len(web.Requests())+git.Listings() != before {
				t.Error("what is not in the lock file was fetched")
			}
			if locked := lockAt(t, dir); len(locked.Pins) != 9 || locked.Failures != nil || locked.Mistakes != nil {
				t.Fatalf("locked %+v", locked)
			}
			contains(t, summary(t, load(t, fetching(t), dir)), `"name":"remote-base"`, `"name":"remote-nested"`, `"name":"bare"`, `"by":"component"`, `"is":"patched"`,
				`"KEY":"value","notes.txt":"text","other":"text"`, `"by":"transformer"`, `"source":"`+web.URL+`/v1/install.yaml"`, "\n[]")
		})
	}
}

func TestAURLThatOnlyLooksLikeARepository(t *testing.T) {
	web := registry.Start(t, registry.Options{})
	dir := repositoryOf(t, layout{"app/kustomization.yaml": "resources: ['" + web.SetFile("/api/files/raw", []byte(configMap("raw"))) + "?ref=main']"})
	lockAt(t, dir)
	contains(t, summary(t, load(t, fetching(t), dir)), `"name":"raw"`)
}

func TestARemoteSourceReadsOnlyItself(t *testing.T) {
	t.Parallel()
	git, outside := gitserver.Start(t, gitserver.Options{}), layout{"a.yaml": configMap(marker)}.writeTo(t, t.TempDir())
	generator := "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [" + mountedOwn + "]}"
	layout{
		"up/kustomization.yaml":     "resources: [../../../own.yaml]",
		"link/kustomization.yaml":   "resources: [a.yaml]",
		"link/a.yaml":               "-> " + outside + "/a.yaml",
		"config/kustomization.yaml": "generators: [g.yaml]", "config/g.yaml": generator,
		"inline/kustomization.yaml":  "generators: ['" + generator + "']",
		"patched/kustomization.yaml": "generators: [g]", "patched/g/g.yaml": strings.Replace(generator, mountedOwn, "", 1),
		"patched/g/kustomization.yaml": "resources: [g.yaml]\npatches: [{target: {name: a}, patch: '- {op: add, path: /files/-, value: " + mountedOwn + "}'}]",
		"twice/kustomization.yaml":     "resources: [sub]\nconfigMapGenerator: [{name: b, files: [sub/kustomization.yaml]}]",
		"twice/sub/kustomization.yaml": "resources: [" + mountedOwn + "]",
		"case/kustomization.yaml":      "configMapGenerator: [{name: a, Files: [" + mountedOwn + "]}]",
		"local/kustomization.yaml":     "resources: ['file://" + git.Dir + "//link']",
		"wrong/kustomization.yaml":     "resources: [a.yaml]", "wrong/a.yaml": "kind: ConfigMap",
	}.writeTo(t, git.Dir)
	git.Commit(t, nil)
	for folder, want := range map[string]string{
		"up": "is outside the repository", "link": "leads outside the repository", "../own.yaml": "leads outside its repository",
		"config": "outside the folder of a remote", "inline": "outside the folder of a remote", "local": "no folder of the machine",
		"patched": "may read only its own source", "twice": "may read only its own source", "case": "may read only its own source",
		"wrong": "(" + strings.TrimPrefix(git.URL, "http://") + ")/wrong/a.yaml:1:1: ", "absent": "absent does not exist",
	} {
		locked := lockAt(t, repositoryOf(t, layout{"own.yaml": configMap(marker), "app/kustomization.yaml": "resources: ['" + git.URL + "//" + folder + "']"}))
		contains(t, append(locked.Failures, locked.Mistakes...), want)
	}
}

func TestTheRepositoryReadsItsOwnFilesBesideARemoteBase(t *testing.T) {
	git := gitserver.Start(t, gitserver.Options{})
	git.Commit(t, gitserver.Files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("remote")})
	files := appsOf("path: app, components: [extra]")
	files["app/kustomization.yaml"] = "resources: ['" + git.URL + "', ../linked]\ngenerators: [settings/g.yaml]"
	files["app/settings/g.yaml"], files["app/text"] = "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: generated}, files: [text]}", "words"
	files["linked"], files["base/kustomization.yaml"], files["base/a.yaml"] = "-> base", "resources: [a.yaml]", configMap("base")
	files["extra/kustomization.yaml"], files["extra/a.yaml"] = "kind: Component\nresources: [a.yaml]", configMap("extra")
	dir := repositoryOf(t, files)
	lockAt(t, dir)
	contains(t, appJSON(t, rendered(t, load(t, fetching(t), dir), "a").Apps[0]), `"name":"remote"`, `"name":"base"`, `"name":"extra"`, `"text":"words"`)
}

const mountedOwn = "/exclave-repository/own.yaml"

// countingFetcher counts what is unpacked, which is only ever for a build.
type countingFetcher struct {
	Fetcher
	opened atomic.Int32
}

func (f *countingFetcher) Open(ctx context.Context, pin lockfile.Pin, vendored source.Vendored) (*source.Checkout, error) {
	f.opened.Add(1)
	return f.Fetcher.Open(ctx, pin, vendored)
}

func TestAChangedPinBuildsOnlyItsApp(t *testing.T) {
	server, git := registry.Start(t, registry.Options{}), gitserver.Start(t, gitserver.Options{})
	artifact, _ := server.PushArtifact(t, "manifests", "latest", registry.Files{"a.yaml": configMap("first")})
	git.Commit(t, gitserver.Files{"deploy/a.yaml": configMap("theirs"), "deploy/fleet.yaml": fleetOf("", "")})
	dir := repositoryOf(t, appsOf("from: {oci: '"+artifact+"'}", "from: {git: '"+git.URL+"'}, path: deploy, namespace: web"))
	b := fetching(t)
	counting := &countingFetcher{Fetcher: b.Fetcher}
	b.Fetcher = counting
	contains(t, summary(t, load(t, b, dir)), `clusters/fleet.yaml:5:`, `App "p": from: `+artifact+" at latest is not in exclave.lock")
	for _, step := range []struct {
		lock   bool
		want   string
		opened int32
	}{{true, "first", 2}, {false, "first", 0}, {true, "second", 1}} {
		if step.lock {
			lockAt(t, dir)
		}
		contains(t, summary(t, load(t, b, dir)), `"name":"`+step.want+`"`, `"name":"theirs","namespace":"web"`, "\n[]")
		if opened := counting.opened.Swap(0); opened != step.opened {
			t.Errorf("%+v: unpacked %d", step, opened)
		}
		server.PushArtifact(t, "manifests", "latest", registry.Files{"a.yaml": configMap("second")})
	}
}

func TestAPinnedAppKeepsThePinsOfItsRef(t *testing.T) {
	base, own := gitserver.Start(t, gitserver.Options{}), gitserver.Start(t, gitserver.Options{})
	base.Commit(t, gitserver.Files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("first")})
	beforeAnyLock := own.Commit(t, gitserver.Files{"web/kustomization.yaml": "resources: ['" + base.URL + "']"})
	lockAt(t, appsOf("path: web").writeTo(t, own.Dir))
	locked := own.Commit(t, nil)
	base.Commit(t, gitserver.Files{"a.yaml": configMap("second")})
	lockAt(t, appsOf("path: web", "path: web, ref: "+locked, "path: web, namespace: r, ref: "+beforeAnyLock).writeTo(t, own.Dir))
	r, err := fetching(t).Load(t.Context(), own.Dir, "clusters", pinnedIn(t, own.Dir))
	must.Succeed(t, err)
	defer r.Close()
	for i, app := range rendered(t, r, "a").Apps {
		contains(t, appJSON(t, app), []string{"second", "first", "second"}[i])
	}
}

func TestAServerThatIsDownFailsOnlyWhatNeedsIt(t *testing.T) {
	server := registry.Start(t, registry.Options{})
	artifact, _ := server.PushArtifact(t, "manifests", "latest", registry.Files{"a.yaml": configMap("remote")})
	files := appsOf("from: {oci: '"+artifact+"'}", "path: own")
	files["clusters/fleet.yaml"] = strings.Replace(files["clusters/fleet.yaml"], "spec: {}", "spec: {manifests: [app]}", 1)
	files["own/a.yaml"], files["app/kustomization.yaml"] = configMap("own"), "resources: ['"+server.SetFile("/a.yaml", []byte(configMap("listed")))+"']"
	dir := repositoryOf(t, files)
	lockAt(t, dir)
	server.Stop()
	r := load(t, fetching(t), dir)
	down, err := r.Render(t.Context(), "a", nil)
	must.Succeed(t, err)
	contains(t, down.Apps[0].Problems, "could not be read this time", "connection refused")
	contains(t, down.Problems, "could not be read this time")
	contains(t, appJSON(t, down.Apps[1]), `"name":"own"`)
	if !down.TimedOut() || !down.Apps[0].LacksSource || !down.LacksSource || down.Apps[0].Mentions("unrelated") || down.Mentions("unrelated") {
		t.Error("it must be tried again, and say that its names are not known")
	}
	server.Restart(t)
	r.ForgetTimeouts(time.Now())
	contains(t, summary(t, r), `"name":"remote"`, `"name":"listed"`, "\n[]")
}

func TestABrokenAppMentionsWhatItsSourceNames(t *testing.T) {
	artifact, _ := registry.Start(t, registry.Options{}).PushArtifact(t, "manifests", "latest", registry.Files{"a.yaml": configMap("moved-there"), "b.yaml": "["})
	dir := repositoryOf(t, appsOf("from: {oci: '"+artifact+"'}"))
	lockAt(t, dir)
	b := fetching(t)
	for range 2 { // The second has the first one's build, and not its files.
		r := load(t, b, dir)
		all, err := r.Render(t.Context(), "a", nil)
		must.Succeed(t, err)
		if mentions := all.Apps[0].Mentions; !mentions("moved-there") || mentions("unrelated") || all.Apps[0].LacksSource {
			t.Errorf("after %v", all.Apps[0].Problems)
		}
		must.Succeed(t, r.Close())
	}
}

// addSubmodule stages a submodule as `git submodule add` would, and leaves its folder empty.
func addSubmodule(t *testing.T, server *gitserver.Server, at, url, commit string) {
	must.Succeed(t, os.MkdirAll(filepath.Join(server.Dir, at), 0o700))
	server.Git(t, "config", "--file", ".gitmodules", "submodule."+at+".path", at)
	server.Git(t, "config", "--file", ".gitmodules", "submodule."+at+".url", url)
	server.Git(t, "update-index", "--add", "--cacheinfo", "160000,"+commit+","+at)
}

func TestSubmodulesAreFetchedAtTheirCommits(t *testing.T) {
	t.Parallel()
	lib := gitserver.Start(t, gitserver.Options{})
	inner := lib.Commit(t, gitserver.Files{"deploy/a.yaml": configMap("inner")})
	addSubmodule(t, lib, "nested", "../fleet.git", inner)
	commit := lib.Commit(t, gitserver.Files{
		"deploy/a.yaml": configMap("vendored"), "deploy/kustomization.yaml": "resources: [a.yaml]", "patch.txt": configMap("patched") + "---\n",
		"apps/app.yaml": "{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {manifests: [app]}}",
	})
	later := lib.Commit(t, gitserver.Files{"deploy/a.yaml": configMap("later")})
	builder := fetching(t)
	for name, test := range map[string]struct {
		at, want string
		files    layout
	}{
		"around a path":   {"vendor", "built: own vendored", layout{"clusters/fleet.yaml": fleetOf("manifests: [app, vendor/deploy]")}},
		"as a base":       {"vendor", "built: vendored", layout{"app/kustomization.yaml": "resources: [../vendor/deploy]"}},
		"behind a link":   {"vendor", "built: vendored own", layout{"app/more": "-> ../vendor/deploy"}},
		"a file's link":   {"vendor", "built: vendored own", layout{"app/more.yaml": "-> ../vendor/deploy/a.yaml"}},
		"in a folder":     {"app/vendor", `app/vendor/deploy/a.yaml:1:1: ConfigMap "vendored" is a duplicate`, layout{"app/own.yaml": configMap("vendored")}},
		"nested":          {"vendor", "built: inner", layout{"clusters/fleet.yaml": fleetOf("manifests: [vendor/nested/deploy]")}},
		"for a patch":     {"vendor", "built: patched", layout{"app/own.yaml": configMap("patched"), "clusters/fleet.yaml": fleetOf("manifests: [app], patches: [{path: vendor/patch.txt}]")}},
		"the fleet's own": {"vendor", "built: own", layout{"clusters/fleet.yaml": fleetOf(), "clusters/more": "-> ../vendor/apps"}},
		"unread":          {"vendor", "built: own", nil},
	} {
		t.Run(name, func(t *testing.T) {
			server, before := gitserver.Start(t, gitserver.Options{}), lib.Listings()
			layout{"clusters/fleet.yaml": fleetOf("manifests: [app]"), "app/own.yaml": configMap("own")}.writeTo(t, server.Dir)
			test.files.writeTo(t, server.Dir)
			addSubmodule(t, server, test.at, lib.URL, commit)
			server.Commit(t, nil)
			for _, location := range []string{server.URL, server.Dir} {
				contains(t, outcome(t, builder, location, ""), test.want)
			}
			if fetched := lib.Listings() > before; fetched == (name == "unread") {
				t.Errorf("fetched: %t", fetched)
			}
			if name == "as a base" {
				addSubmodule(t, server, test.at, lib.URL, later)
				contains(t, outcome(t, builder, server.Dir, ""), "built: later")
				addSubmodule(t, server, test.at, lib.Dir, later)
				contains(t, outcome(t, builder, server.Dir, ""), "vendor is a Git submodule: ", "no folder of the machine")
			}
		})
	}
}
