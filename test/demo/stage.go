package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/exclave-dev/exclave/test/lab"
)

// stage runs the story's commands in a shell, exactly as it prints them.
type stage struct {
	out      io.Writer
	terminal bool
	lab      *lab.Lab
	// work is the fleet's checkout, in which commands run.
	work string
	// page is the URL of the web page, once that is served.
	page       string
	background []*lab.Process
	stops      []func()
}

func newStage(out *os.File) *stage {
	return &stage{out: out, terminal: term.IsTerminal(int(out.Fd()))}
}

// prepare writes the file that sets up a shell, for the story and for a visitor alike.
func (s *stage) prepare(programs map[string]string) error {
	bin := filepath.Join(s.lab.Dir, "bin")
	s.work = filepath.Join(s.lab.Dir, "fleet")
	if err := errors.Join(os.Mkdir(bin, 0o755), os.Mkdir(s.work, 0o755)); err != nil {
		return err
	}
	for name, path := range programs {
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	env := fmt.Sprintf(`export PATH='%[1]s/bin':"$PATH" KUBECONFIG='%[1]s/kubeconfig' KUBECACHEDIR='%[1]s/.cache' REPO='file://%[1]s/fleet.git'
cd '%[2]s'
`, s.lab.Dir, s.work)
	return os.WriteFile(filepath.Join(s.lab.Dir, "env"), []byte(env), 0o600)
}

func (s *stage) close() {
	for _, stop := range s.stops {
		stop()
	}
	s.lab.Close()
}

func (s *stage) say(text string) {
	if s.terminal && os.Getenv("NO_COLOR") == "" {
		text = "\x1b[1m" + text + "\x1b[0m"
	}
	fmt.Fprintf(s.out, "\n%s\n", text)
}

func (s *stage) print(text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintf(s.out, "    %s\n", strings.TrimRight(line, "\n"))
	}
}

func (s *stage) shell(script string) *exec.Cmd {
	cmd := s.lab.Command("sh", "-ec", `. "$0"; `+script, filepath.Join(s.lab.Dir, "env"))
	// The user's own Git settings might sign commits or run hooks.
	cmd.Env = append(cmd.Env, "TMPDIR="+s.lab.Dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return cmd
}

// quietly runs a script, and prints nothing.
func (s *stage) quietly(ctx context.Context, script string) (string, error) {
	p, err := lab.StartProcess(s.shell(script), filepath.Join(s.lab.Dir, "command.log"))
	if err != nil {
		return "", err
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-p.Done():
	}
	if p.Code() != 0 {
		return p.Log(), fmt.Errorf("%s exited with %d:\n%s", script, p.Code(), p.Log())
	}
	return p.Log(), nil
}

// run prints each command and its output.
func (s *stage) run(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		s.print("$ " + command)
		out, err := s.quietly(ctx, command)
		if err != nil {
			return err
		}
		s.print(out)
	}
	return nil
}

// await prints a command, and the first output of it that matches a pattern.
func (s *stage) await(ctx context.Context, command, pattern string) error {
	s.print("$ " + command)
	out, err := s.until(ctx, command, pattern)
	if err == nil {
		s.print(out)
	}
	return err
}

// until quietly repeats a command until it succeeds and its output matches a pattern.
func (s *stage) until(ctx context.Context, command, pattern string) (out string, err error) {
	waiting, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	err = lab.Poll(waiting, func() (err error) {
		if out, err = s.quietly(ctx, command); err == nil && !regexp.MustCompile(pattern).MatchString(out) {
			err = fmt.Errorf("%s still says:\n%s", command, out)
		}
		return err
	})
	return out, err
}

// start leaves a command running, with its output in NAME.log.
func (s *stage) start(name, command string) error {
	s.print("$ " + command + " &")
	p, err := lab.StartProcess(s.shell("exec "+command), filepath.Join(s.lab.Dir, name+".log"))
	if err == nil {
		s.background = append(s.background, p)
	}
	return err
}

// logs returns what the background commands have said, to explain a failure.
func (s *stage) logs() error {
	var logs []error
	for _, p := range s.background {
		logs = append(logs, errors.New(p.Tail(30)))
	}
	return errors.Join(logs...)
}
