package page_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
	"github.com/exclave-dev/exclave/test/podtest"
)

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lab.Missing(t, "chromium is not on PATH")
	return ""
}

// startBrowser runs headless Chromium, which resolves no name and so reaches only loopback.
func startBrowser(t *testing.T, path string) context.Context {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// With no GPU, a process and an animation for each tab would take most of the test's time.
		chromedp.Flag("process-per-site", true), chromedp.Flag("renderer-process-limit", "1"), chromedp.Flag("force-prefers-reduced-motion", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	must.Succeed(t, chromedp.Do(browser))
	return browser
}

// tab fails its test if the page writes to the console, as it does for an exception or a breach of its content security policy.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
}

// open starts at the URL that exclave printed, as a user does.
func (w *world) open(t *testing.T) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(w.browser, chromedp.WithNewWindow(false))
	b := &tab{t, ctx, "http://" + w.url.Host}
	must.Succeed(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.Source != "network" || !w.stopped.Load()) {
				t.Errorf("the console says: %s", message)
			}
		}
	})
	t.Cleanup(func() { closeTab(); listening.Wait() })
	// Several tabs are used at once, and each must act as the one in front.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must.Succeed(t, err)
	b.do(chromedp.EmulateViewport(1280, 600), chromedp.Navigate(w.url.String()))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, lab.Patience(b.t))
	defer cancel()
	must.Succeed(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
}

// follow activates a link once it is there, and waits for the view that it leads to.
func (b *tab) follow(selector, heading string) {
	b.t.Helper()
	b.shows(selector)
	b.run(fmt.Sprintf("document.querySelector(%q).click()", selector))
	b.shows("h1", heading)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// search uses the shortcut. KeyEvent would type the slash, though the page has taken the key.
func (b *tab) search(text string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "/", Text: "/"})
	must.Succeed(b.t, err)
	b.press(text)
}

func (b *tab) evaluate(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

func (b *tab) run(expression string) string {
	b.t.Helper()
	value, err := b.evaluate(expression)
	must.Succeed(b.t, err)
	return value
}

// awaits waits until an expression has a value.
func (b *tab) awaits(expression, want string) {
	b.t.Helper()
	lab.Eventually(b.t, expression, func() error {
		got, err := b.evaluate(expression)
		return podtest.Want(err == nil && got == want, "it is %q, not %q (%v)\n%s", got, want, err, b.text())
	})
}

// shows waits until a part of the page is there, and a reader sees all of some texts in it.
func (b *tab) shows(selector string, texts ...string) {
	b.t.Helper()
	lab.Eventually(b.t, fmt.Sprintf("%s to show %q", selector, texts), func() error {
		got, err := b.evaluate(fmt.Sprintf(`document.querySelector(%q).innerText.replace(/\s+/g, ' ')`, selector))
		if err == nil && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) }) {
			return nil
		}
		return fmt.Errorf("it shows %q, on this page:\n%s", got, b.text())
	})
}

func (b *tab) text() string {
	text, _ := b.evaluate("document.body.innerText")
	return text
}
