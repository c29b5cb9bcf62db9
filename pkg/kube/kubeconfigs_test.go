package kube

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAKubeconfigIsParsedWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := Dialer{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}.ForManyClusters()
		if _, err := d.recent.load(d.rules()); err == nil {
			t.Error("a missing file was read")
		}
		for _, token := range []string{"one", "two"} {
			must.Succeed(t, os.WriteFile(d.Kubeconfig, []byte("{apiVersion: v1, kind: Config, contexts: [{name: c, context: {user: u}}], users: [{name: u, user: {token: "+token+"}}]}"), 0o600))
			time.Sleep(2 * freshFor)
			first, err := d.recent.load(d.rules())
			must.Succeed(t, err)
			time.Sleep(2 * freshFor)
			second, err := d.recent.load(d.rules())
			must.Succeed(t, err)
			if got := first.AuthInfos["u"].Token; got != token || first != second {
				t.Errorf("got the token %q, want %q; parsed again: %t", got, token, first != second)
			}
		}
	})
}

func TestAKubeconfigThatWasBeingWrittenIsParsedAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	write := func(text string) { must.Succeed(t, os.WriteFile(file, []byte(text), 0o600)) }
	some := &clientcmdapi.Config{Contexts: map[string]*clientcmdapi.Context{"c": {}}}
	for name, parse := range map[string]func() (*clientcmdapi.Config, error){
		"it is still cut short": func() (*clientcmdapi.Config, error) { write("wh"); return some, nil },
		"it is whole again":     func() (*clientcmdapi.Config, error) { return &clientcmdapi.Config{}, nil },
	} {
		var r recentKubeconfig
		write("whole")
		r.refresh([]string{file}, parse)
		write("whole")
		parsed := false
		r.refresh([]string{file}, func() (*clientcmdapi.Config, error) { parsed = true; return some, nil })
		if !parsed {
			t.Errorf("%s: what was parsed meanwhile was kept", name)
		}
	}
}
