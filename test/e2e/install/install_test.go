package install_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
)

const fleet = `package fleet

fleet: {metadata: name: "shops", spec: image: "` + lab.ExclaveImage + `"}
clusters: [_]: spec: manifests: ["release.yaml"]
clusters: {hq: {}, east: {}, store: spec: delivery: "Pull"}
clusters: east: spec: runsPods: false
peerings: stores: spec: {home: "hq", hosts: names: ["store"], agent: {runIn: "Host", replicas: 1}}
`

func release(version string) gitserver.Files {
	return gitserver.Files{
		"clusters/fleet.cue": fleet,
		"release.yaml":       "{apiVersion: v1, kind: ConfigMap, metadata: {name: release, namespace: default}, data: {version: " + version + "}}",
	}
}

func TestInstallPushUninstall(t *testing.T) {
	const token = "marker-of-the-git-token"
	l := lab.Up(t, lab.Options{Clusters: []lab.Spec{{Name: "hq"}, {Name: "east", NoNode: true, NoScheduler: true}, {Name: "store"}}})
	hq, store := l.Cluster("hq"), l.Cluster("store")
	store.NAT(t)
	git := l.GitServer(t, gitserver.Options{Token: token})
	t.Setenv("EXCLAVE_GIT_TOKEN", token)
	everywhere := func(version string) {
		t.Helper()
		for _, c := range l.Clusters {
			lab.Eventually(t, version+" in "+c.Name, func() error {
				if got := c.Kubectl(t, "get", "configmap", "release", "-o", "jsonpath={.data.version}"); got.Stdout != version {
					return errors.New(got.String())
				}
				return nil
			})
		}
	}

	// hq reads Git over HTTP with a token, and the store over SSH with a key.
	git.Commit(t, release("v1"))
	t.Log(l.Exclave(t, "install", git.URL, "--into=hq", "--interval=1s", "--timeout=2m").Exits(t, 0))
	t.Log(l.Exclave(t, "install", git.SSHURL, "--git-ssh-key="+git.KeyFile, "--git-known-hosts="+git.KnownHostsFile,
		"--into=store", "--cluster=store", "--cluster=hq", "--interval=1s", "--timeout=2m").Exits(t, 0))
	everywhere("v1")
	hq.Kubectl(t, "wait", "--for=condition=Ready", "node/exclave-store", "--timeout=2m").OK(t)

	git.Commit(t, release("v2"))
	everywhere("v2")

	if logs := hq.Kubectl(t, "-n", "exclave-system", "logs", "-l", "app.kubernetes.io/name=exclave-reconciler", "--tail=-1").OK(t); strings.Contains(logs, token) {
		t.Errorf("the token is in the log:\n%s", logs)
	}

	t.Log(l.Exclave(t, "uninstall", git.URL, "--cluster=hq,east,store").Exits(t, 0))
	for _, c := range l.Clusters {
		lab.Eventually(t, "Exclave to be gone from "+c.Name, func() error {
			const kinds = "namespaces,nodes,clusterroles,clusterrolebindings,validatingadmissionpolicies,mutatingwebhookconfigurations"
			if left := c.Kubectl(t, "get", kinds, "-o", "name").OK(t); strings.Contains(left, "exclave") {
				return fmt.Errorf("it has:\n%s", left)
			}
			return nil
		})
	}
	everywhere("v2")
}
