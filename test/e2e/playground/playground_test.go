package playground_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/exclave-dev/exclave/test/lab"
)

func TestMakeLab(t *testing.T) {
	if os.Geteuid() != 0 {
		lab.Missing(t, "whole clusters need root")
	}
	root, dir := lab.Root(t), fmt.Sprint("/tmp/exclave-playground-", os.Getpid())
	script := filepath.Join(root, "test", "lab", "lab.sh")
	if err := lab.Run(t, exec.Command(script, "tools")).Err(); err != nil {
		lab.Missing(t, err.Error())
	}
	lab.Binary(t)
	lab.Lock(t)
	t.Setenv("LAB", dir)
	t.Cleanup(func() {
		lab.Run(t, exec.Command(script, "down")).OK(t)
		if _, err := os.Stat(dir); !os.IsNotExist(err) {
			t.Errorf("down left %s behind: %v", dir, err)
		}
	})

	printed := lab.Run(t, exec.Command("make", "-C", root, "lab")).OK(t)
	t.Log(printed)
	if !regexp.MustCompile(`till +1/1 +Running .* exclave-(east|west)`).MatchString(printed) {
		t.Error("no pod is shown running on a virtual node")
	}

	// The rest is what it invites a newcomer to try.
	shell := func(commands string) lab.Result {
		return lab.Run(t, exec.Command(filepath.Join(dir, "shell"), "sh", "-ec", commands))
	}
	shell(`sed -i s/3.20/3.50/ clusters/apps/shop/shop.yaml; git -c commit.gpgSign=false commit -am 'Raise a price'`).OK(t)
	for _, commands := range []string{
		`kubectl --context hq -n shop get configmap prices -o yaml | grep 3.50`,
		`kubectl --context hq -n shop exec till -- hostname | grep till`,
		`exclave status $REPO`,
	} {
		lab.Eventually(t, commands, func() error { return shell(commands).Err() })
	}
}
