package build

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/launch"
)

// answerTime is how long after its limit a child has to say that an App took too long. It may have had to start first.
const answerTime = 5 * time.Second

// process is the parent's end of one child.
type process struct {
	*launch.Process
	requests *gob.Encoder
	answers  *gob.Decoder
	idle     *time.Timer
}

func startProcess(expect launch.Expectation) (*process, error) {
	started, err := launch.Start(expect)
	if err != nil {
		return nil, err
	}
	return &process{Process: started, requests: gob.NewEncoder(started.Stdin), answers: gob.NewDecoder(started.Stdout)}, nil
}

// ask runs one step. A process that is not usable afterwards has been ended.
func (p *process) ask(ctx context.Context, r child.Request, limits Limits) (answer child.Response, usable bool, err error) {
	r.Time = limits.timeFor(r)
	deadline := r.Time
	if r.App != nil {
		deadline += answerTime
	}
	step, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	spare := context.AfterFunc(step, p.Kill)
	r.Memory, r.Eager, r.Lean = limits.Memory, limits.Parallel > 1, limits.Parallel == 0
	if err = p.requests.Encode(r); err == nil {
		err = p.answers.Decode(&answer)
	}
	if usable = spare() && err == nil && !answer.OutOfTime; !usable {
		p.End()
	}
	switch {
	case err == nil && answer.Error != "":
		return child.Response{}, usable, errors.New(answer.Error)
	case err == nil && !answer.OutOfTime:
		return answer, usable, nil
	case ctx.Err() != nil:
		return child.Response{}, false, ctx.Err()
	case answer.OutOfTime || step.Err() != nil:
		answer = child.Response{Reads: answer.Reads, Refusal: fmt.Sprintf("%s of %s; simplify it, or raise --build-timeout", tookTooLong, r.Time)}
		if err != nil {
			answer.Reads = nil // They may have been cut short.
		}
	case p.State().ExitCode() == child.ExitMemory || p.Crash.OutOfMemory:
		answer = child.Response{Refusal: fmt.Sprintf("needed more than the memory limit of %d MiB; simplify it, or raise --build-memory", limits.Memory>>20)}
	case p.Crash.Panicked:
		answer = child.Response{Refusal: "crashed the build; look for a field of the wrong type, and please report this"}
	default:
		return child.Response{}, false, fmt.Errorf("the build's child process ended (%s); the machine may be short of memory", p.State())
	}
	return answer, false, nil
}
