package cli

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/status"
)

const watchInterval = 2 * time.Second

type statusCommand struct {
	reachFlags
	output outputFlag
	watch  bool
	lastFleet
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status [SOURCE]",
		Short: "Show the status of each cluster, App and link",
		Long: `Status reads what each cluster stores of itself. It needs only to read ConfigMaps
and Leases in exclave-system, and Nodes in a home. It works while Git is down or
its newest commit is broken. The exit status is 1 if a cluster, an App or a link
is neither Ready nor suspended.`,
		Example: `  exclave status
  exclave status https://github.com/example/fleet --watch
  exclave status --app checkout
  exclave status -l tier=store -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 10*time.Second, "how long to wait for Git, and for the clusters")
	c.apps.register(cmd, &c.sourceFlags)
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
		kube.Pause(cmd.Context(), watchInterval)
	}
}

func (c *statusCommand) look(cmd *cobra.Command, args []string, from *source.Source, reconciler *reconcile.Reconciler) (status.Fleet, error) {
	unreadable := c.refresh(cmd, args, &c.reachFlags, from)
	if c.fleet != nil {
		if _, err := c.clusters.choose(c.fleet); err != nil {
			return status.Fleet{}, err
		}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
	defer cancel()
	report := status.Survey(ctx, reconciler, c.fleet, c.apps.chosen)
	if c.fleet != nil {
		if err := c.checkApps(report); err != nil {
			return status.Fleet{}, err
		}
	}
	report.Source, report.ValidRevision, report.Problem, report.Mistakes = from.String(), c.valid.String(), c.invalid, c.mistakes
	if unreadable != nil {
		report.Problem = "it cannot be read: " + unreadable.Error()
	} else {
		report.Revision = c.revision.String()
	}
	if c.fleet == nil && len(report.Clusters) == 0 {
		return report, errNotRemembered(cmd, unreadable, c.apps.chosen)
	}
	return report, nil
}

// checkApps lets --app name an App that has left Git, for as long as a cluster has it.
func (c *statusCommand) checkApps(report status.Fleet) error {
	known := appNames(c.fleet)
	for _, cluster := range report.Clusters {
		for _, app := range cluster.Apps {
			known = append(known, app.Name)
		}
	}
	if err := c.apps.check(known); err != nil {
		return err
	}
	if len(report.Clusters) == 0 && !c.apps.chosen.Has(fleet.ManifestsApp) {
		return c.apps.errInNoCluster()
	}
	return nil
}

func findingUnless(ok bool) error {
	if ok {
		return nil
	}
	return errFinding
}
