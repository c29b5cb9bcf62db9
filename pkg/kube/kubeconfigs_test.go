package kube

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

func TestAKubeconfigIsParsedWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := Dialer{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}.ForManyClusters()
		if _, err := d.recent.load(d.rules()); err == nil {
			t.Error("a missing file was read")
		}
		for _, token := range []string{"one", "two"} {
			must.Succeed(t, os.WriteFile(d.Kubeconfig, []byte("{apiVersion: v1, kind: Config, users: [{name: u, user: {token: "+token+"}}]}"), 0o600))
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
