package kube

import (
	"strings"
	"testing"
)

func TestAKubeconfigInASecretMustStandAlone(t *testing.T) {
	kubeconfig := func(user string) string {
		return "{apiVersion: v1, kind: Config, clusters: [{name: c, cluster: {server: 'https://127.0.0.1'}}]," +
			" contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {" + user + "}}]}"
	}
	if config, err := selfContained([]byte(kubeconfig("token: hunter2"))); err != nil || config.BearerToken != "hunter2" {
		t.Errorf("got %v, %v", config, err)
	}
	for text, want := range map[string]string{
		kubeconfig("tokenFile: token"):     "a program or a file",
		kubeconfig("exec: {command: cat}"): "a program or a file",
		"hunter2":                          "holds no kubeconfig",
		"":                                 "holds no kubeconfig",
	} {
		if _, err := selfContained([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
