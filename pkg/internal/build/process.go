package build

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// process is the parent's end of one child.
type process struct {
	command  *exec.Cmd
	requests *gob.Encoder
	answers  *gob.Decoder
	stderr   crashLog
	idle     *time.Timer
}

func startProcess(limits Limits) (*process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	gcPercent := 400
	if limits.Parallel == 0 {
		gcPercent = 50
	}
	p := &process{command: exec.Command(self)}
	p.command.Args = []string{"exclave-build"}
	// The child gets no credentials, no PATH to find programs on, and no place to write.
	p.command.Env = []string{fmt.Sprint(childVariable, "=", limits.Memory, " ", gcPercent), "TMPDIR=" + os.DevNull, "CUE_REGISTRY=none"}
	p.command.Stderr = &p.stderr
	stdin, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.requests, p.answers = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return p, p.command.Start()
}

// ask runs one step. A process that is not usable afterwards has been ended.
func (p *process) ask(ctx context.Context, r request, limits Limits) (answer response, usable bool, err error) {
	step, cancel := context.WithTimeout(ctx, limits.timeFor(r))
	defer cancel()
	spare := context.AfterFunc(step, func() { _ = p.command.Process.Kill() })
	if err = p.requests.Encode(r); err == nil {
		err = p.answers.Decode(&answer)
	}
	if usable = spare() && err == nil; !usable {
		p.end()
	}
	switch {
	case err == nil && answer.Error != "":
		return response{}, usable, errors.New(answer.Error)
	case err == nil:
		return answer, usable, nil
	case ctx.Err() != nil:
		return response{}, false, ctx.Err()
	case step.Err() != nil:
		answer = response{Refusal: fmt.Sprintf("took longer than the time limit of %s; simplify it, or raise --build-timeout", limits.timeFor(r))}
	case p.command.ProcessState.ExitCode() == exitMemory || p.stderr.outOfMemory:
		answer = response{Refusal: fmt.Sprintf("needed more than the memory limit of %d MiB; simplify it, or raise --build-memory", limits.Memory>>20)}
	case p.stderr.panicked:
		answer = response{Refusal: "crashed the build; look for a field of the wrong type, and please report this"}
	default:
		return response{}, false, fmt.Errorf("the build's child process ended (%s); the machine may be short of memory", p.command.ProcessState)
	}
	return answer, false, nil
}

func (p *process) end() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

// crashLog keeps only the kind of a child's crash, because its text may quote a Secret.
type crashLog struct {
	tail                  string
	outOfMemory, panicked bool
}

func (l *crashLog) Write(data []byte) (int, error) {
	text := l.tail + string(data)
	for _, sign := range []string{"out of memory", "cannot allocate memory", "stack overflow"} {
		l.outOfMemory = l.outOfMemory || strings.Contains(text, sign)
	}
	l.panicked = l.panicked || strings.Contains(text, "panic: ")
	l.tail = text[max(0, len(text)-32):]
	return len(data), nil
}
