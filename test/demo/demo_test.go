package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

func TestDemo(t *testing.T) {
	lab.Tool(t, "kube-apiserver")
	lab.Binary(t)
	binary := filepath.Join(t.TempDir(), "demo")
	lab.Run(t, exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, ".")).OK(t)
	cmd := exec.Command(binary, "-stay")
	cmd.Dir = lab.Root(t)
	lab.Lock(t)

	demo := lab.Background(t, cmd)
	demo.AwaitLog(t, "Press Ctrl-C")
	story := demo.Log()
	t.Log(story)
	for _, want := range []string{`"coffee":"0.00"}\n`, `"coffee":"3.20"`, `till +Running +stand-in-east`, `exclave-west +Ready`, `no container runs`} {
		if !regexp.MustCompile(want).MatchString(story) {
			t.Errorf("the demo never shows %s", want)
		}
	}

	page, err := url.Parse(regexp.MustCompile(`http://\S+token=\w+`).FindString(story))
	must.Succeed(t, err)
	for path, wants := range map[string][]string{
		"/": {"checkout", "Unhealthy"}, "/apps/receipts": {"waits for checkout"}, "/links/hq/east": {"stocktake", "stand-in-east"},
	} {
		page.Path = path
		lab.Eventually(t, "the page at "+path, func() error { return shows(page.String(), wants) })
	}

	env := regexp.MustCompile(`source (\S+)`).FindStringSubmatch(story)[1]
	if nodes := lab.Run(t, exec.Command("sh", "-c", `. "$0" && kubectl --context hq get nodes`, env)).OK(t); !strings.Contains(nodes, "exclave-east") {
		t.Errorf("a visitor sees:\n%s", nodes)
	}

	demo.Signal(os.Interrupt)
	if code := demo.Wait(t); code != 0 {
		t.Errorf("exit status %d after Ctrl-C", code)
	}
	if _, err := os.Stat(filepath.Dir(env)); !os.IsNotExist(err) {
		t.Errorf("the demo left its folder behind: %v", err)
	}
}

func shows(url string, wants []string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	for _, want := range wants {
		if !strings.Contains(string(body), want) {
			return fmt.Errorf("%q is not in:\n%s", want, body)
		}
	}
	return err
}
