package lab

import (
	"io"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// keeper owns a lab's processes and files. A shell does the cleaning when its
// standard input closes, which happens however this process ends.
type keeper struct {
	anchor, janitor *exec.Cmd
	release         io.Closer
	once            sync.Once
}

// newKeeper arranges for its processes to be killed, and cleanup to be run, at the end.
func newKeeper(cleanup ...string) (*keeper, error) {
	// The anchor holds the id of the process group that the others join.
	k := &keeper{anchor: exec.Command("sleep", "2147483647")}
	k.anchor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := k.anchor.Start(); err != nil {
		return nil, err
	}
	const script = `read -r _; kill -s KILL -- "-$0"; "$@" || { sleep 1; "$@"; }`
	k.janitor = exec.Command("sh", append([]string{"-c", script, strconv.Itoa(k.anchor.Process.Pid)}, cleanup...)...)
	k.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	k.release, err = k.janitor.StdinPipe()
	if err == nil {
		err = k.janitor.Start()
	}
	if err != nil {
		_ = k.anchor.Process.Kill()
		_ = k.anchor.Wait()
		return nil, err
	}
	return k, nil
}

// adopt makes cmd, once started, end with the lab.
func (k *keeper) adopt(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: k.anchor.Process.Pid}
	return cmd
}

func (k *keeper) close() {
	k.once.Do(func() {
		_ = k.release.Close()
		_ = k.janitor.Wait()
		_ = k.anchor.Wait()
	})
}
