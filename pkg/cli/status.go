package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/status"
)

const watchInterval = 2 * time.Second

type statusCommand struct {
	reachFlags
	output outputFlag
	watch  bool

	// fleet is the last valid one to be read, if any, and revision the last one tried.
	fleet    *fleet.Fleet
	revision source.Revision
	invalid  string
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status [SOURCE]",
		Short: "Show the status of each cluster and link",
		Long: `Status reads what each cluster stores of itself. It needs only to read ConfigMaps
and Leases in exclave-system, and Nodes in a home. It works while Git is down or
its newest commit is broken. The exit status is 1 if a cluster or a link is
not Ready.`,
		Example: `  exclave status
  exclave status https://github.com/example/fleet --watch
  exclave status -l tier=store -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 10*time.Second, "how long to wait for Git, and for the clusters")
	c.output.register(cmd, "text", "json")
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "print again whenever something changes")
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command, args []string) error {
	from, err := c.open(args)
	if err != nil {
		return err
	}
	reconciler, out := reconcile.New(c.reconcileOptions(from)), cmd.OutOrStdout()
	var shown status.Fleet
	for {
		report, err := c.look(cmd, args, from, reconciler)
		switch {
		case c.watch && cmd.Context().Err() != nil:
			return nil //nolint:nilerr // A signal is how a watch ends.
		case err != nil:
			return err
		case c.output.format == "json" && !reflect.DeepEqual(report, shown):
			err = printJSON(out, report)
		case c.output.format == "json":
		case c.watch && isTerminal(out):
			_, _ = fmt.Fprint(out, "\x1b[H\x1b[2J")
			printStatus(out, report)
		case !reflect.DeepEqual(report, shown):
			if shown.Source != "" {
				_, _ = fmt.Fprintln(out)
			}
			printStatus(out, report)
		}
		if shown = report; err != nil {
			return err
		}
		if !c.watch {
			return findingUnless(report.Healthy())
		}
		select {
		case <-cmd.Context().Done():
		case <-time.After(watchInterval):
		}
	}
}

func (c *statusCommand) look(cmd *cobra.Command, args []string, from *source.Source, reconciler *reconcile.Reconciler) (status.Fleet, error) {
	unreadable := c.refresh(cmd, args, from)
	if c.fleet != nil {
		if _, err := c.clusters.choose(c.fleet); err != nil {
			return status.Fleet{}, err
		}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
	defer cancel()
	report := status.Survey(ctx, reconciler, c.fleet)
	report.Source, report.Problem = from.String(), c.invalid
	if unreadable != nil {
		report.Problem = "it cannot be read: " + unreadable.Error()
	} else {
		report.Revision = c.revision.String()
	}
	if c.fleet == nil && len(report.Clusters) == 0 {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "no cluster remembers this source; give the URL that the reconciler reads, or name a cluster with --cluster")
		return report, cmp.Or(unreadable, errFinding)
	}
	return report, nil
}

// refresh reads the fleet again if the source has moved.
func (c *statusCommand) refresh(cmd *cobra.Command, args []string, from *source.Source) error {
	c.fetchTimeout = c.timeout
	if c.revision != (source.Revision{}) {
		ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
		defer cancel()
		if now, err := from.Resolve(ctx); err != nil || now == c.revision {
			return err
		}
	}
	loaded, err := c.loadQuietly(cmd.Context(), args, c.builder())
	if err != nil {
		return err
	}
	defer loaded.Close()
	c.revision, c.invalid = loaded.checkout.Revision, ""
	if loaded.Fleet != nil {
		c.fleet = loaded.Fleet
		return nil
	}
	c.invalid = "it does not validate"
	printProblems(cmd.ErrOrStderr(), loaded.Problems)
	return nil
}

func findingUnless(ok bool) error {
	if ok {
		return nil
	}
	return errFinding
}
