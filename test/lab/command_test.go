package lab

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestCommandsAreEndedAtTheLimit(t *testing.T) {
	for name, script := range map[string]string{
		"one that hangs":           "exec sleep 1000",
		"one that ignores SIGQUIT": "trap '' QUIT; exec sleep 1000",
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("sh", "-c", script)
			cmd.Dir = t.TempDir() // for a core file
			if _, err := runWithin(200*time.Millisecond, 100*time.Millisecond, cmd); err == nil || !strings.Contains(err.Error(), script+" was ended") {
				t.Errorf("got %v", err)
			}
		})
	}
	t.Run("but not one that fails", func(t *testing.T) {
		if result, err := runWithin(time.Minute, time.Minute, exec.Command("sh", "-c", "echo no; exit 3")); err != nil || result.Code != 3 || result.Stdout != "no\n" {
			t.Errorf("got %v: %s", err, result)
		}
	})
}
