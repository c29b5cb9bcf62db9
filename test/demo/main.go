// Demo shows Exclave at work on real control planes, as an ordinary user.
// It is what `make demo` runs, from the root of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/lab/tools"
)

func main() {
	stay := flag.Bool("stay", false, "keep the clusters up at the end, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *stay)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay bool) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	programs, err := findPrograms(ctx, log)
	if err != nil {
		return err
	}
	s := newStage(os.Stdout)
	s.say("Starting three real Kubernetes control planes on loopback: hq, east and west.")
	clusters := lab.Named("hq", "east", "west")
	for i := range clusters {
		clusters[i].Controllers, clusters[i].Scheduler = true, true
	}
	s.lab, err = lab.Launch(ctx, lab.Options{Clusters: clusters}, log)
	if err != nil {
		return err
	}
	defer func() {
		s.close()
		s.say("The clusters are stopped, and their files are gone.")
	}()
	if err := s.prepare(programs); err != nil {
		return err
	}
	for _, scene := range []func(context.Context, *stage) error{addStandIns, commitFleet, reconcile, repairDrift, crossPod, addHost, rollOutApps} {
		if err := scene(ctx, s); err != nil {
			return errors.Join(err, s.logs())
		}
	}
	if !stay {
		s.say("To stay and look round with the web page and kubectl, run: make demo STAY=1")
		return nil
	}
	if err := servePage(ctx, s); err != nil {
		return errors.Join(err, s.logs())
	}
	s.say("It is all still running. Open the page:")
	s.print(s.page)
	s.say("Or look round from another terminal:")
	s.print(fmt.Sprintf("source %s\nkubectl --context hq get nodes\nkubectl --context east -n shop get pods,roles\nexclave status $REPO\n"+
		"$EDITOR clusters/fleet.yaml && git commit -am 'Try a change' && git push", filepath.Join(s.lab.Dir, "env")))
	s.say("Press Ctrl-C here to clean up.")
	<-ctx.Done()
	return nil
}

// findPrograms returns the paths of the programs that the story's commands use, by name.
func findPrograms(ctx context.Context, log *slog.Logger) (map[string]string, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("the demo needs git on PATH")
	}
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	exclave, err := lab.Build(ctx, root)
	if err != nil {
		return nil, err
	}
	finder, err := tools.New(log)
	if err != nil {
		return nil, err
	}
	kubectl, err := finder.Find(ctx, "kubectl")
	return map[string]string{"exclave": exclave, "kubectl": kubectl}, err
}
