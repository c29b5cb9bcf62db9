package apps_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/page"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// These are the example's objects, as the audit log names them.
const (
	operator  = "deployments/operator"
	migration = "jobs/migrate"
	web       = "deployments/web"
	queue     = "queues/orders"
	posts     = "configmaps/posts"
)

// TestPlatform is one story: the page, and then what the page has no room for. The guide to migrating shares its lab.
func TestPlatform(t *testing.T) {
	w := newWorld(t)
	var migrating sync.WaitGroup
	defer migrating.Wait()
	migrating.Go(func() { t.Run("migrating", func(t *testing.T) { testMigrating(t, w.Lab, w.Cluster("shop")) }) })
	for _, chapter := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"deploy", w.deploy}, {"promote", w.promote}, {"break", w.breakShop}, {"roll back", w.rollBack},
		{"suspend", w.suspend}, {"rename", w.rename}, {"tenant", w.tenant},
		{"upgrade", w.upgrade}, {"failed migration", w.failedMigration}, {"move", w.move}, {"one App", w.oneApp},
		{"late tag", w.lateTag}, {"new cluster", w.newCluster}, {"remove", w.remove}, {"chart", w.chart}, {"registry down", w.registryDown},
	} {
		// A chapter that gave up leaves nothing for the next to begin from.
		ended := false
		if t.Run(chapter.name, func(t *testing.T) { chapter.run(t); ended = true }); !ended {
			return
		}
	}
}

// awaitReady waits for the platform's Apps everywhere, and for the blog in production.
func (w *world) awaitReady(t *testing.T, apps ...string) {
	t.Helper()
	w.await(t, w.staging, append([]string{"accounts"}, apps...)...)
	w.await(t, w.production, append([]string{"accounts", "blog"}, apps...)...)
}

// stepThrough lets staging's operator, migration and Queue become healthy one at a time, and sees that nothing runs ahead.
func (w *world) stepThrough(t *testing.T, shop string, begin func()) {
	t.Helper()
	w.controllers.hold(operator, migration, queue)
	begin()
	w.await(t, w.staging, "accounts", "operator: Progressing: Deployment queues/operator", shop+": Waiting: waits for operator")
	w.expectUnwritten(t, w.staging, migration, web, queue)
	w.expectUnwritten(t, w.production, operator, migration, web, queue)

	w.controllers.release(operator)
	w.await(t, w.staging, "accounts", "operator", shop+": Progressing: Job shop/migrate")
	w.expectUnwritten(t, w.staging, web, queue)

	// Only the App's CEL check knows that the Queue is not ready.
	w.controllers.release(migration)
	w.await(t, w.staging, "accounts", "operator", shop+": Progressing: Queue shop/orders")
	w.expectUnwritten(t, w.production, migration, web, queue)

	w.controllers.release(queue)
	w.awaitReady(t, "operator", shop)
	w.expectOrder(t, w.staging, operator, migration, web)
}

func (w *world) deploy(t *testing.T) {
	w.stepThrough(t, "shop", w.startReconciler)
	w.expectOrder(t, w.production, operator, migration, web)
	w.expectUnwritten(t, w.staging, posts)
	expectField(t, w.staging, "shop", web, ".spec.replicas", "1")
	expectField(t, w.production, "shop", web, ".spec.replicas", "3")
	w.follow(t, "Deploy")
}

// movesAlone waits for a commit that gives one cluster a new shop, and leaves the other as it is.
func (w *world) movesAlone(t *testing.T, moves, stays *lab.Cluster) func() {
	return func() {
		w.awaitReady(t, "operator", "shop")
		w.expectWritten(t, moves, migration, web)
		w.expectOrder(t, moves, migration, web)
		w.expectWritten(t, stays)
	}
}

func (w *world) promote(t *testing.T) {
	w.follow(t, "Promote", w.movesAlone(t, w.staging, w.production), w.movesAlone(t, w.production, w.staging))
}

// awaitRestored waits until history says that what a rollback put back in staging is healthy.
func (w *world) awaitRestored(t *testing.T, app string) {
	t.Helper()
	lab.Eventually(t, "the old content to be healthy again", func() error {
		got := w.Exclave(t, "history", w.git.URL, "--app", app, "--cluster=staging").OK(t)
		return page.Step{Shown: "... Ready put back by a rollback"}.Compare(strings.Split(got, "\n")[1])
	})
}

func (w *world) breakShop(t *testing.T) {
	awaitRolledBack := func() {
		w.await(t, w.staging, "accounts", "operator", "shop: RolledBack: Deployment shop/web")
		w.await(t, w.production, "accounts", "blog", "operator", "shop: Waiting: in staging it is RolledBack")
	}
	w.follow(t, "Break it", func() {
		awaitRolledBack()
		w.awaitRestored(t, "shop")
	})
	expectField(t, w.staging, "shop", web, "..httpGet.port", "8080")
	// The migration is not run again for the old content.
	w.expectOrder(t, w.staging, migration, web)
	w.expectWritten(t, w.production)
	event := w.flux.awaitLast(t, "exclave-staging.shop", "RolledBack")
	if event.Severity != eventv1.EventSeverityError || event.Metadata["event.toolkit.fluxcd.io/commit"] != w.git.Head(t) || !strings.Contains(event.Message, "Deployment shop/web") {
		t.Errorf("the event should blame the last commit, and say why: %+v", event)
	}

	w.edit(t, "tenants/blog/posts.yaml", "We are open", "We are mending the shop")
	w.push(t)
	awaitRolledBack()
	w.expectWritten(t, w.staging)
	w.expectWritten(t, w.production, posts)
}

func (w *world) rollBack(t *testing.T) {
	w.follow(t, "Roll back", func() {
		w.awaitReady(t, "operator", "shop")
		w.expectUnwritten(t, w.staging, web)
		w.expectWritten(t, w.production, migration, web)
	})
	w.flux.awaitLast(t, "exclave-staging.shop", "ReconciliationSucceeded")
}

func (w *world) awaitSuspended(t *testing.T, shop string) {
	t.Helper()
	w.await(t, w.staging, "accounts", "operator", shop)
	w.await(t, w.production, "accounts", "blog: Suspended: ", "operator", shop)
}

func (w *world) suspend(t *testing.T) {
	w.follow(t, "Suspend one App", func() { w.awaitSuspended(t, "shop") })
	w.production.Kubectl(t, "-n", "blog", "patch", posts, "-p", "data: {latest: by hand}").OK(t)
	w.edit(t, "tenants/blog/posts.yaml", "We are mending the shop", "We are back")
	w.edit(t, "apps/operator/operator.yaml", "sleep 2", "sleep 3")
	w.push(t)
	w.awaitSuspended(t, "shop")
	w.expectWritten(t, w.production, operator)
	expectField(t, w.production, "blog", posts, ".data.latest", "by hand")
}

func (w *world) rename(t *testing.T) {
	w.follow(t, "Rename one", func() { w.awaitSuspended(t, "storefront") })
	w.expectWritten(t, w.staging)
	w.expectWritten(t, w.production)
}

func (w *world) tenant(t *testing.T) {
	w.follow(t, "Limit a tenant", func() {
		w.await(t, w.production, "accounts", `blog: ApplyFailed: cannot patch resource "services"`, "operator", "storefront")
	})
	expectField(t, w.production, "blog", posts, ".data.latest", "We are back")
	expectField(t, w.production, "blog", "services", ".items[*].metadata.name", "")
	w.expectWritten(t, w.production, posts, "services/blog")
	if others := w.writes(t, w.production).Where(func(r lab.Request) bool { return r.As != "system:serviceaccount:blog:deployer" }); len(others) > 0 {
		t.Errorf("not as the tenant's account:%s", others)
	}

	w.edit(t, "clusters/tenants.yaml", "  serviceAccount: {namespace: blog, name: deployer}\n", "")
	if got := w.shell(t, "exclave validate").Exits(t, 1).Stdout; !strings.Contains(got, `Guardrail "tenants"`) {
		t.Errorf("validate does not name the Guardrail:\n%s", got)
	}
	w.shell(t, "git checkout clusters && git rm tenants/blog/service.yaml").OK(t)
	w.push(t)
	w.awaitReady(t, "operator", "storefront")
}

func (w *world) upgrade(t *testing.T) {
	w.edit(t, "apps/operator/operator.yaml", "sleep 3", "sleep 4")
	w.edit(t, "apps/shop/queue.yaml", "slots: 4", "slots: 8")
	w.edit(t, "apps/shop/web.yaml", "Welcome to", "Greetings from")
	w.stepThrough(t, "storefront", func() { w.push(t) })
}

func (w *world) failedMigration(t *testing.T) {
	generation := w.staging.Kubectl(t, "-n", "shop", "get", web, "-o", "jsonpath={.metadata.generation}").OK(t)
	w.edit(t, "apps/shop/migrate.yaml", "[echo, migrated]", `["false"]`)
	w.edit(t, "apps/shop/web.yaml", "Greetings from", "Regards from")
	w.push(t)
	w.await(t, w.staging, "accounts", "operator", "storefront: RolledBack: Job shop/migrate")
	w.awaitRestored(t, "storefront")
	// The rollback applies the old Deployment, which changes nothing: the new one was never written.
	expectField(t, w.staging, "shop", web, ".metadata.generation", generation)

	// What is repaired is the old content, though the failed Job is still there.
	w.staging.Delete(t, "shop", web)
	Await(t, w.staging, "shop", "web", Exists[appsv1.Deployment])
	expectField(t, w.staging, "shop", web, "..env[0].value", "Greetings from staging.example.com")

	w.edit(t, "apps/shop/migrate.yaml", `["false"]`, "[echo, mended]")
	w.push(t)
	w.awaitReady(t, "operator", "storefront")
	w.expectOrder(t, w.staging, migration, web)
}

// move gives the operator's CRD to an App that exists, and the rest of it to a new one.
func (w *world) move(t *testing.T) {
	w.shell(t, "git mv apps/operator/crd.yaml apps/accounts").OK(t)
	w.edit(t, "clusters/shop.yaml", "name: operator", "name: queues")
	w.edit(t, "clusters/shop.yaml", "[operator]", "[accounts, queues]")
	w.push(t)
	w.awaitReady(t, "queues", "storefront")
	w.expectWritten(t, w.staging)
	w.expectWritten(t, w.production)
}

func (w *world) oneApp(t *testing.T) {
	w.stopReconciler(t)
	w.edit(t, "tenants/blog/posts.yaml", "We are back", "We have moved")
	w.edit(t, "apps/operator/operator.yaml", "sleep 4", "sleep 5")
	w.push(t)
	if got := w.shell(t, "exclave diff $REPO --app blog").Exits(t, 1).Stdout; !strings.Contains(got, "We have moved") || strings.Contains(got, "sleep 5") {
		t.Errorf("want only the blog's change, got:\n%s", got)
	}
	w.shell(t, "exclave apply $REPO --app blog --timeout="+lab.Patience(t).String()).OK(t)
	w.expectWritten(t, w.staging)
	w.expectWritten(t, w.production, posts)
	w.shell(t, "exclave diff $REPO --app blog").OK(t)
	if got := w.shell(t, "exclave diff $REPO --app queues").Exits(t, 1).Stdout; !strings.Contains(got, "sleep 5") {
		t.Errorf("want the operator's change, got:\n%s", got)
	}

	w.startReconciler()
	w.awaitReady(t, "queues", "storefront")
	w.expectWritten(t, w.production, posts, operator)
}

// lateTag pushes a tag after the commit that names it, as a reader who forgets --tags does.
func (w *world) lateTag(t *testing.T) {
	w.edit(t, "clusters/shop.yaml", "ref: v1", "ref: stable")
	w.push(t)
	w.await(t, w.production, "accounts", "blog", "queues", `storefront: BuildFailed: ref "stable" does not exist`)
	w.expectWritten(t, w.production)
	w.shell(t, "git tag stable v1 && git push -q --tags").OK(t)
	w.awaitReady(t, "queues", "storefront")
	w.expectWritten(t, w.production)
}

func (w *world) newCluster(t *testing.T) {
	w.edit(t, "clusters/spare.yaml", "", `{apiVersion: exclave.dev/v1alpha1, kind: Cluster, metadata: {name: spare, labels: {env: production}},
  spec: {wave: 1, variables: {DOMAIN: spare.example.com}}}`)
	w.push(t)
	w.await(t, w.spare, "accounts", "blog", "queues", "storefront")
	w.expectOrder(t, w.spare, operator, migration, web)
	// It has production's ref and replicas, and its own variable.
	expectField(t, w.spare, "shop", web, "..env[0].value", "Hello from spare.example.com")
	expectField(t, w.spare, "shop", web, ".spec.replicas", "3")
	w.awaitReady(t, "queues", "storefront")
	w.expectWritten(t, w.staging)
	w.expectWritten(t, w.production)
}

func (w *world) remove(t *testing.T) {
	w.shell(t, "git rm clusters/shop.yaml clusters/spare.yaml").OK(t)
	w.push(t)
	w.await(t, w.staging, "accounts", "queues: PruneHeld: prune: Always", "storefront: PruneHeld: prune: Always")
	w.expectWritten(t, w.staging)

	// The operator must outlast the Queue, whose finalizer only it removes.
	w.controllers.hold(queue)
	w.edit(t, "clusters/fleet.yaml", "  variables: {DOMAIN: staging", "  prune: Always\n  variables: {DOMAIN: staging")
	w.edit(t, "clusters/fleet.yaml", "  wave: 1\n", "  wave: 1\n  prune: Always\n")
	w.push(t)
	w.await(t, w.staging, "accounts", "queues: Waiting: storefront depends on it", "storefront: Progressing: Queue shop/orders")
	w.expectUnwritten(t, w.staging, operator)
	w.expectWritten(t, w.production)

	w.controllers.release(queue)
	w.awaitReady(t)
	for _, c := range []*lab.Cluster{w.staging, w.production} {
		w.expectOrder(t, c, queue, operator)
		w.expectOrder(t, c, web, operator)
		expectField(t, c, "queues", "deployments,serviceaccounts", ".items[*].metadata.name", "")
		if writes := w.writes(t, c); slices.ContainsFunc(writes, func(r lab.Request) bool { return r.Resource == "customresourcedefinitions" }) {
			t.Errorf("the CRD had moved to an App that stays:%s", writes)
		}
	}
}

func (w *world) chart(t *testing.T) {
	w.follow(t, "Add a chart", func() { w.awaitReady(t, "notice") })
}
