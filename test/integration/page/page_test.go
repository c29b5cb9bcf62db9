package page_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/podtest"
)

// markup is also the name of a ClusterRole in testdata/fleet.
const markup = `<img src=x onerror=alert(1)>`

func TestPage(t *testing.T) {
	w := newWorld(t)
	lab.Together(t, map[string]func(*testing.T){
		"a commit moves through the waves": w.followCommit,
		"why an App is stuck":              w.findStuckApp,
		"why a pod is stuck":               w.findStuckPod,
		"drift and markup stay text":       w.readDrift,
	})
	lab.Together(t, map[string]func(*testing.T){
		"a cluster is lost":      w.loseCluster,
		"every view can be read": w.inspectViews,
		"by keyboard":            w.useKeyboard,
		"without the script":     w.useWithoutScript,
	})
	t.Run("many tabs follow, and lose their server", w.loseServer)
}

// waves is the word of each wave of the rollout, and states that of an App in each cluster of the grid.
const waves = `[...document.querySelectorAll('.waves .badge')].map(badge => badge.innerText)`

func states(app string) string {
	return fmt.Sprintf(`[...document.querySelectorAll('.grid tr[data-key=%s] .cell')].map(cell => cell.innerText.replace(/\s+/g, ' '))`, app)
}

func (w *world) followCommit(t *testing.T) {
	b, first := w.open(t), w.git.Head(t)[:8]
	b.awaits(states("shop"), strings.ReplaceAll("Ready @,Ready @,Ready @", "@", first))
	b.run("window.neverReloaded = true")

	second := w.git.Commit(t, gitserver.ReadFiles(t, "testdata/commit"), "apps/legacy/claim.yaml")[:8]
	commits := strings.NewReplacer("old", first, "new", second)
	for _, step := range []struct {
		grid, waves string
		next        *lab.Cluster
	}{
		{"Progressing new,Waiting old,Waiting old", "Rolling out,Waiting,Waiting", w.hq},
		{"Ready new,Progressing new,Waiting old", "Done,Rolling out,Waiting", w.east},
		{"Ready new,Ready new,Progressing new", "Done,Done,Rolling out", w.west},
	} {
		b.awaits(states("shop"), commits.Replace(step.grid))
		b.shows("#rollout h2", "Rollout of "+second, "shop")
		b.awaits(waves, step.waves)
		report(t, step.next, "shop", "web", available())
	}
	healthy := time.Now()
	b.awaits(states("shop"), commits.Replace("Ready new,Ready new,Ready new"))
	t.Logf("the grid showed it %s after the last Deployment was available", time.Since(healthy).Round(10*time.Millisecond))
	b.awaits("window.neverReloaded", "true")

	b.follow(`.grid tr[data-key=shop] .cell`, "shop")
	b.shows("#history", second+" Ready", first+" Ready")
	b.follow("#detail-title a", "hq")
	b.shows("#held", "PersistentVolumeClaim legacy/data")
	b.shows("#links", "hq → east")
	lease := w.hq.Kubectl(t, "-n", "exclave-system", "get", "lease", "exclave-reconciler", "-o", "jsonpath={.spec.holderIdentity}").OK(t)
	b.shows("#facts", "Lease holder "+lease)
}

func (w *world) findStuckApp(t *testing.T) {
	b := w.open(t)
	report(t, w.hq, "checkout", "api", overdue())
	b.shows("#problems", "Unhealthy App checkout in hq")
	b.follow(`#problems a[href^="/apps/checkout"]`, "checkout")
	b.shows("#objects tbody tr", "Deployment checkout/api", "Failed", "deadline")
	b.shows("#clusters tr[data-key=east]", "Waiting", "waits for wave 0")
	b.follow(`#dependencies a[href^="/apps/receipts"]`, "receipts")
	b.shows("#detail .notice", "waits for checkout")
	b.shows("#dependencies", "Depends on checkout Unhealthy")
}

func (w *world) findStuckPod(t *testing.T) {
	b := w.open(t)
	podtest.AwaitSteering(t, w.hq, "jobs")
	const pod = `{apiVersion: v1, kind: Pod, metadata: {namespace: jobs, name: %s}, spec: {containers: [{name: main, image: %s, resources: {requests: {cpu: %s}, limits: {cpu: %s}}}]}}`
	podtest.Create(t, w.hq, fmt.Sprintf(pod, "fits", lab.BusyboxImage, "1", "1"))
	podtest.Create(t, w.hq, fmt.Sprintf(pod, "greedy", lab.BusyboxImage, "1", "6"))

	b.follow(`nav a[href="/map"]`, "link")
	b.shows(`.map [aria-label=Hosts]`, "east", "Ready · 1 pod · 1 waiting", "25%")
	b.follow(`.map [aria-label=Hosts] a`, "hq → east")
	b.shows("#causes", "jobs/greedy", "quota", "What to change:", "raise the quota")
	b.shows(`#pods tr[data-key="jobs/fits"]`, "Running", "exclave-east", "stand-in")
	b.shows("#nodes", "exclave-east Ready")
	b.shows("#resources", "limits.cpu 1 of 4 25%")
	b.shows("#namespaces tbody", "jobs 1 1")
}

func (w *world) readDrift(t *testing.T) {
	b := w.open(t)
	b.awaits(states("settings")+".every(cell => cell.startsWith('Ready')) && "+states("settings")+".length", "3")
	edit := func(c *lab.Cluster) {
		podtest.Await(t, c, "settings", "banner", func(banner *corev1.ConfigMap) error {
			banner.Data["text"] = markup + "<script>alert(2)</script>"
			return c.Client.Update(t.Context(), banner)
		})
		podtest.Await(t, c, "settings", "login", func(login *corev1.Secret) error {
			login.Data["password"] = []byte("hunter-by-hand")
			return c.Client.Update(t.Context(), login)
		})
	}
	edit(w.hq)
	edit(w.east)
	b.shows("#problems", "Drifted App settings in hq and east")
	b.follow(`#problems a[href^="/apps/settings"]`, "settings")
	b.shows("#drift", "data.text", `"Welcome"`, markup+"<script>alert(2)</script>", "data.password", "***")
	b.shows("#objects", "ClusterRole "+markup)
	b.awaits("document.querySelectorAll('main img, main script').length", "0")
	// The second is "hunter" in base64.
	if page := b.run("document.documentElement.outerHTML"); strings.Contains(page, "hunter") || strings.Contains(page, "aHVudGVy") {
		t.Errorf("a Secret's value is in the page:\n%s", page)
	}
}

// loseCluster also shows that an update takes nothing from a reader, though the lost cluster is put above what they read.
func (w *world) loseCluster(t *testing.T) {
	b := w.open(t)
	b.run("document.querySelector('#problems summary').click()")
	b.search("s")
	b.awaits("location.search", "?q=s")
	b.run("document.querySelector('.grid tr[data-key=shop] a').focus()")
	b.run("getSelection().selectAllChildren(document.querySelector('#problems details li'))")
	const reader = `[document.activeElement.innerText, document.querySelector('[type=search]').value, document.querySelector('details').open,
		getSelection(), scrollY > 0]`
	before := b.run(reader)

	w.west.Proxy.Stall()
	w.west.Proxy.Drop()
	b.shows("#problems li", "Unreachable", "Cluster west", "last seen", " ago")
	if after := b.run(reader); after != before || !strings.HasPrefix(before, "shop,s,true,settings in hq") {
		t.Errorf("the reader had %q, and now has %q", before, after)
	}
	commit := w.git.Head(t)[:8]
	b.awaits(states("shop"), strings.ReplaceAll("Ready @,Ready @,Unknown @", "@", commit))
	b.follow(`#problems a[href="/clusters/west"]`, "west")
	b.shows(".notice", "west is unreachable. What is shown was last seen", " ago")
	b.shows("#apps tr[data-key=shop]", "it was Ready", commit)
	b.visit("/apps/shop?cluster=east")
	b.shows("#objects", "Deployment shop/web Healthy")

	w.west.Proxy.Drop()
	w.west.Proxy.Resume()
}

func (w *world) inspectViews(t *testing.T) {
	inspect, err := os.ReadFile("testdata/inspect.js")
	must.Succeed(t, err)
	b := w.open(t)
	for _, view := range []string{"/", "/map", "/apps/settings", "/clusters/hq", "/links/hq/east"} {
		b.visit(view)
		backgrounds := map[string]bool{}
		for scheme, width := range map[string]int64{"light": 320, "dark": 1280} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			must.Succeed(t, err)
			b.do(chromedp.EmulateViewport(width, 700))
			if faults := b.run(string(inspect)); faults != "" {
				t.Errorf("%s, %s and %d pixels wide:\n%s", view, scheme, width, faults)
			}
			backgrounds[b.run("getComputedStyle(document.body).backgroundColor")] = true
		}
		if len(backgrounds) != 2 {
			t.Errorf("%s looks the same in light and dark", view)
		}
	}
}

func (w *world) useKeyboard(t *testing.T) {
	b := w.open(t)
	b.press(kb.Tab)
	b.awaits("[document.activeElement.innerText, getComputedStyle(document.activeElement).outlineStyle]", "Skip to the content,solid")
	b.press(kb.Enter + kb.Tab)
	b.awaits("document.activeElement.closest('section').id", "problems")

	b.search("shop")
	b.awaits("[location.search, document.querySelector('.grid tbody').rows.length]", "?q=shop,1")
	// Past the search button and the grid's frame come the three clusters, and then the App.
	b.press(strings.Repeat(kb.Tab, 6) + kb.ArrowRight + kb.ArrowRight + kb.Enter)
	b.shows("#detail-title", "In east")
	b.run("history.back()")
	b.awaits("[document.querySelector('[type=search]').value, document.querySelector('.grid tbody').rows.length]", "shop,1")
}

func (w *world) useWithoutScript(t *testing.T) {
	b := w.open(t)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	must.Succeed(t, err)
	b.visit("/?wave=1")
	b.shows("#contact", "Reload to update")
	b.run("document.querySelector('[type=search]').focus()")
	b.press("checkout" + kb.Enter)
	b.awaits(states("checkout")+".length + ' of ' + document.querySelectorAll('.grid .cell').length", "1 of 1")
}

// loseServer has more tabs than a browser has connections to one server.
func (w *world) loseServer(t *testing.T) {
	tabs := make([]*tab, 7)
	for i := range tabs {
		tabs[i] = w.open(t)
		tabs[i].shows("#problems", "App checkout")
	}
	report(t, w.hq, "checkout", "api", available())
	for _, b := range tabs {
		b.awaits(states("checkout")+"[0].split(' ')[0]", "Ready")
	}
	w.stopped.Store(true)
	w.ui.Kill()
	for _, b := range tabs {
		b.shows("[role=alert]", "lost its server", "What it shows is from")
		b.shows("#contact", "Not live")
		b.shows(".grid", "checkout")
	}
}
