// Package launch starts this program again as a build's child process.
package launch

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Variable is set in a child's environment, and makes it one. It holds an Expectation.
const Variable = "EXCLAVE_BUILD_CHILD"

// Expectation is what a child gets ready for while it waits for its first step.
type Expectation string

// The expectations.
const (
	Anything  Expectation = "1"
	Kustomize Expectation = "kustomize"
)

// Process is a child. Its owner calls End.
type Process struct {
	Stdin  io.Writer
	Stdout io.Reader
	// Crash may be read after End.
	Crash   Crash
	command *exec.Cmd
}

// Start starts a child. It collects little garbage until it is told otherwise, which saves a third of its start.
func Start(expect Expectation) (_ *Process, err error) {
	// This path still names the running program after an upgrade has replaced its file.
	self := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	p := &Process{command: exec.Command(self)}
	p.command.Args = []string{"exclave-build"}
	// The child gets no credentials, no PATH to find programs on, and no folder for temporary files.
	p.command.Env = []string{Variable + "=" + string(expect), "GOGC=400", "TMPDIR=" + os.DevNull, "CUE_REGISTRY=none"}
	p.command.Stderr = &p.Crash
	p.Stdin, err = p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	p.Stdout, err = p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return p, p.command.Start()
}

// Kill stops the child at once, and may be called from any goroutine.
func (p *Process) Kill() { _ = p.command.Process.Kill() }

// End kills the child and waits for it.
func (p *Process) End() {
	p.Kill()
	_ = p.command.Wait()
}

// State says how the child ended.
func (p *Process) State() *os.ProcessState { return p.command.ProcessState }

// Crash keeps only the kind of a child's crash, because its text may quote a Secret.
type Crash struct {
	tail                  string
	OutOfMemory, Panicked bool
}

func (l *Crash) Write(data []byte) (int, error) {
	text := l.tail + string(data)
	for _, sign := range []string{"out of memory", "cannot allocate memory", "stack overflow"} {
		l.OutOfMemory = l.OutOfMemory || strings.Contains(text, sign)
	}
	l.Panicked = l.Panicked || strings.Contains(text, "panic: ")
	l.tail = text[max(0, len(text)-32):]
	return len(data), nil
}
