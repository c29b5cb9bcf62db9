package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

const gitToken = "marker-of-the-git-token"

func document(kind, name, spec string) string {
	return "---\n{apiVersion: exclave.dev/v1alpha1, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "}}\n"
}

// loginsFolder has Docker's config.json, with a login for registry.example.com.
func loginsFolder(t *testing.T) string {
	dir := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"auths": {"registry.example.com": {"username": "me", "password": "`+gitToken+`"}}}`), 0o600))
	return dir
}

func TestExport(t *testing.T) {
	binary := lab.Binary(t)
	git := gitserver.Start(t, gitserver.Options{Token: gitToken})
	git.Commit(t, gitserver.Files{
		"clusters/fleet.yaml": document("Fleet", "shops", "image: example.com/exclave:v1, imagePullSecrets: [registry], notifications: {cluster: hq, namespace: flux-system}") +
			document("Cluster", "hq", "") + document("Cluster", "east", "") + document("Cluster", "bare", "runsPods: false") +
			document("Cluster", "capi", "kubeconfigSecret: {namespace: fleet, name: capi-kubeconfig}") +
			document("Cluster", "gone", "state: Lost") + document("Cluster", "store", "delivery: Pull"),
		"exclave.lock":         "{version: 1, sources: [{oci: 'oci://registry.example.com/a', digest: 'sha256:" + strings.Repeat("0", 64) + "'}]}",
		"imageless/fleet.yaml": document("Fleet", "shops", "") + document("Cluster", "hq", ""),
	})
	git.Tag(t, "v$(1)")
	url := strings.Replace(git.URL, "://", "://user:"+gitToken+"@", 1)
	logins := loginsFolder(t)
	ssh := []string{git.SSHURL, "--into=hq", "--git-known-hosts=" + git.KnownHostsFile}

	for _, c := range []struct {
		name       string
		args       []string
		code       int
		has, lacks []string
	}{
		{
			name: "every Push cluster", args: []string{url, "--into=hq"},
			has: []string{
				"replicas: 2", "- " + git.URL + "\n", "--in-cluster=hq", "name: registry", "secretName: exclave-git", "runAsNonRoot: true",
				"--events-addr=http://notification-controller.flux-system.svc/", "# Cluster: east", "# Cluster: bare", "exclave-kubeconfig-east",
			},
			lacks: []string{"# Cluster: store", "# Cluster: gone", "# Cluster: capi", "--cluster", "runAsUser"},
		},
		{
			name: "a Pull cluster serves itself alone", args: []string{url, "--into=store", "--cluster=store", "--cluster=hq"},
			has: []string{"--cluster=store"}, lacks: []string{"--cluster=hq", "# Cluster: hq", "--events-addr"},
		},
		{
			name: "a cluster that is not served gives few rights", args: []string{url, "--into=hq", "--cluster=capi"},
			has: []string{"--cluster=capi", "namespace: fleet", "- capi-kubeconfig"}, lacks: []string{"cluster-admin"},
		},
		{
			name: "flags are passed on as text", args: []string{url, "--into=hq", "--ref=v$(1)", "--interval=5s", "--git-secret=mine", "--git-webhook-secret=hook"},
			has: []string{"--ref=v$$(1)", "--interval=5s", "secretName: mine", "name: hook", "--git-webhook-addr"}, lacks: []string{"exclave-git\n"},
		},
		{name: "the page is off unless asked for", args: []string{url, "--into=hq"}, lacks: []string{"--ui-addr", "8082"}},
		{name: "the page", args: []string{url, "--into=hq", "--ui-secret=wall"}, has: []string{"--ui-addr=:8082", "name: EXCLAVE_UI_TOKEN", "name: wall", "targetPort: ui"}},
		{name: "your own logins stay with you", args: []string{url, "--into=hq"}, has: []string{"add --copy-logins"}, lacks: []string{"exclave-sources"}},
		{name: "unless you ask", args: []string{url, "--into=hq", "--copy-logins"}, has: []string{"secretName: exclave-sources", "--source-credentials=/var/run"}},
		{name: "a Secret of logins", args: []string{url, "--into=hq", "--source-secret=logins"}, has: []string{"secretName: logins"}, lacks: []string{"exclave-sources\n"}},
		{name: "a deploy key", args: append(ssh, "--git-ssh-key="+git.KeyFile), has: []string{"secretName: exclave-git"}, lacks: []string{"PRIVATE KEY"}},
		{name: "personal SSH keys", args: ssh, code: 2, has: []string{"--git-ssh-key", "--git-secret"}},
		{name: "a folder", args: []string{git.Dir, "--into=hq"}, code: 2, has: []string{"a pod cannot read"}},
		{name: "a misspelt cluster", args: []string{url, "--into=esat"}, code: 2, has: []string{`did you mean "east"`}},
		{name: "a cluster with no pods", args: []string{url, "--into=bare"}, code: 2, has: []string{"runsPods: false"}},
		{name: "no image", args: []string{url, "--into=hq", "--path=imageless"}, code: 2, has: []string{"imageless/fleet.yaml:", "image is required"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cmd := exec.Command(binary, append([]string{"install", "--export"}, c.args...)...)
			cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"), "DOCKER_CONFIG="+logins)
			result := lab.Run(t, cmd).Exits(t, c.code)
			printed := result.Stdout + result.Stderr
			for _, want := range c.has {
				if !strings.Contains(printed, want) {
					t.Errorf("no %q in:\n%s", want, printed)
				}
			}
			for _, unwanted := range append(c.lacks, gitToken) {
				if strings.Contains(printed, unwanted) {
					t.Errorf("%q in:\n%s", unwanted, printed)
				}
			}
		})
	}
}
