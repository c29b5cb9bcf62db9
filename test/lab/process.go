package lab

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exclave-dev/exclave/test/must"
)

// Process is a command that runs in the background.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Background starts a command, and kills it when the test ends. A failed test prints the end of its log.
func Background(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := StartProcess(cmd, filepath.Join(t.TempDir(), "log"))
	must.Succeed(t, err)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s (pid %d):\n%s", cmd, p.PID(), p.Tail(100))
		}
	})
	return p
}

// StartProcess is Background for a program.
func StartProcess(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: logPath, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that it has printed, on either stream.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.log)
	return string(log)
}

// AwaitLog waits until it has printed text, and fails at once if it exits first.
func (p *Process) AwaitLog(t testing.TB, text string) {
	t.Helper()
	Within(t, 5*time.Minute, "the log to say "+text, func() error {
		exited := p.Exited()
		switch {
		case strings.Contains(p.Log(), text):
			return nil
		case exited:
			t.Fatalf("%s exited before it said %q", p.cmd, text)
		}
		return errors.New("it has not")
	})
}

// Signal sends a signal, such as syscall.SIGSTOP, unless it has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends it as kill -9 does, and waits for that.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Done is closed when it has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited tells whether it has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns its exit status, or -1 if a signal ended it.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(2 * time.Minute):
		t.Fatalf("%s is still running", p.cmd)
	}
	return p.Code()
}

// Code is Wait for a program, once Done is closed.
func (p *Process) Code() int { return p.cmd.ProcessState.ExitCode() }

// Tail returns the last n lines of Log.
func (p *Process) Tail(n int) string { return tail(p.Log(), n) }

func tail(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(0, len(lines)-n):], "")
}
