package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

// Command prepares a program that reaches the lab with Exclave's kubeconfig, and ends with the lab.
func (l *Lab) Command(program string, args ...string) *exec.Cmd {
	return l.commandIn(l.network, program, args)
}

func (l *Lab) commandIn(n network, program string, args []string) *exec.Cmd {
	line := append([]string{program}, args...)
	if n != "" {
		line = append([]string{"nsenter", "--net=" + string(n)}, line...)
	}
	cmd := l.keeper.adopt(exec.Command(line[0], line[1:]...))
	cmd.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig, "KUBECACHEDIR="+filepath.Join(l.Dir, ".cache"))
	return cmd
}

// ExclaveCommand prepares exclave for Run or Background, for a test that sets its Env, Dir or Stdin.
func (l *Lab) ExclaveCommand(args ...string) *exec.Cmd {
	if l.binary == "" {
		panic("this lab was started with NoBinary")
	}
	return l.Command(l.binary, args...)
}

// Exclave runs exclave to its end.
func (l *Lab) Exclave(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, l.ExclaveCommand(args...))
}

// StartExclave runs exclave in the background.
func (l *Lab) StartExclave(t testing.TB, args ...string) *Process {
	t.Helper()
	return Background(t, l.ExclaveCommand(args...))
}

// Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Code           int

	command string
}

// commandLimit keeps a command that hangs from holding the lab, and every test
// that waits for it, until go test's -timeout. It allows for a build from nothing.
const commandLimit = 15 * time.Minute

// Run runs a command to its end. Only one that cannot start, or that hangs, fails the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	result, err := runWithin(commandLimit, 10*time.Second, cmd)
	must.Succeed(t, err)
	return result
}

// runWithin ends a command at the limit with SIGQUIT, on which a Go program prints its stacks. After the grace it kills it.
func runWithin(limit, grace time.Duration, cmd *exec.Cmd) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, grace
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	quit := time.AfterFunc(limit, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) })
	kill := time.AfterFunc(limit+grace, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	err := cmd.Wait()
	result := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), cmd.String()}
	switch {
	case !quit.Stop():
		return result, fmt.Errorf("%s\n%s was ended, because it still ran after %s", result, cmd, limit)
	case errors.As(err, new(*exec.ExitError)):
		return result, nil
	default:
		return result, err
	}
}

// OK fails the test unless the exit status is 0, and returns standard output.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	return r.Exits(t, 0).Stdout
}

// Exits fails the test unless the exit status is code.
func (r Result) Exits(t testing.TB, code int) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("want exit status %d: %s", code, r)
	}
	return r
}

// Err is nil when the exit status is 0. It suits Eventually.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return errors.New(r.String())
}

func (r Result) String() string {
	return fmt.Sprintf("%s exited with %d\n%s%s", r.command, r.Code, r.Stdout, r.Stderr)
}
