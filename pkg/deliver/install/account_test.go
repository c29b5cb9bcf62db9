package install

import (
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/exclave-dev/exclave/test/must"
)

func TestReconcilersKeepAProxyThatPodsCanUse(t *testing.T) {
	for _, c := range []struct {
		proxy     string
		endpoints []string
		want      string
	}{
		{proxy: "http://proxy.example:3128", want: "http://proxy.example:3128"},
		{proxy: "socks5://localhost:1080"},
		{proxy: "http://proxy.example:3128", endpoints: []string{"https://inner.example"}},
	} {
		const server = "https://api.example"
		file, err := kubeconfig("east", server, proxyForPods(c.proxy, server, c.endpoints), "token", &rest.Config{})
		must.Succeed(t, err)
		config, err := clientcmd.Load(file)
		must.Succeed(t, err)
		if got := config.Clusters["east"].ProxyURL; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
