package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

type applyCommand struct {
	reachFlags
	output    outputFlag
	wait      bool
	skipWaves bool
}

func newApplyCommand() *cobra.Command {
	var c applyCommand
	cmd := &cobra.Command{
		Use:   "apply [SOURCE]",
		Short: "Make the clusters match the fleet, once",
		Long: `Apply writes what differs to each cluster, prunes what has left Git, and waits
until the clusters' own manifests are healthy and their links can take pods. A
cluster that fails stops only the waves after it. The exit status is 1 unless
every cluster ends Ready.`,
		Example: `  exclave apply
  exclave apply https://github.com/example/fleet --ref main --wait=false
  exclave apply --cluster hq --cluster store-lyon`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 5*time.Minute, "how long to try, health included")
	c.registerWriting(cmd)
	c.output.register(cmd, "text", "json")
	cmd.Flags().BoolVar(&c.wait, "wait", true, "wait for health; if false, waves keep their order but do not wait for it either")
	cmd.Flags().BoolVar(&c.skipWaves, "skip-waves", false, "for an incident: the chosen clusters wait for no other")
	return cmd
}

// appliedCluster is one element of `apply -o json`.
type appliedCluster struct {
	Cluster  string `json:"cluster"`
	Done     bool   `json:"done"`
	Revision string `json:"revision,omitempty"`
	Reason   string `json:"reason"`
	Message  string `json:"message,omitempty"`
	changeCounts
}

func (c *applyCommand) run(cmd *cobra.Command, args []string) error {
	untilInterrupted := cmd.Context()
	ctx, cancel := c.limit(cmd)
	defer cancel()
	loaded, err := c.loadChosen(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()

	progress := startProgress(cmd.ErrOrStderr())
	options := c.reconcileOptions(loaded.source)
	options.Observer, options.Choice.SkipWaves = progress, c.skipWaves
	reconciler := reconcile.New(options)
	outcomes := reconciler.Apply(ctx, loaded.checkout.Revision, loaded.Repository, c.wait)
	progress.stop()
	printProblems(cmd.ErrOrStderr(), c.buildProblems(ctx, loaded, outcomes))

	// The links of the clusters that did converge get credentials even when another used up the time.
	issuing, cancel := context.WithTimeout(untilInterrupted, c.timeout)
	defer cancel()
	missing := reconciler.IssueCredentials(issuing, loaded.Fleet)
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "warning: link %s: %s\n", id, phrase.OneLine(missing[id].Error()))
	}

	if c.wait {
		// Links get a look even when a cluster has used up the time.
		deadline, _ := ctx.Deadline()
		ctx, cancel := context.WithTimeout(untilInterrupted, max(time.Until(deadline), 5*time.Second))
		defer cancel()
		waiting := startProgress(cmd.ErrOrStderr())
		reconciler.AwaitLinks(ctx, loaded.Fleet, outcomes, waiting.Progress)
		waiting.stop()
	}

	results := make([]appliedCluster, len(outcomes))
	for i, outcome := range outcomes {
		results[i] = resultOf(outcome, progress.counts[outcome.Cluster])
	}
	if c.output.format == "json" {
		err = printJSON(cmd.OutOrStdout(), results)
	} else {
		printApplied(cmd.OutOrStdout(), results)
	}
	if err == nil && slices.ContainsFunc(results, func(r appliedCluster) bool { return !r.Done }) {
		return errFinding
	}
	return err
}

// buildProblems gives every mistake of the clusters that did not build, where a status holds only the first.
func (c *applyCommand) buildProblems(ctx context.Context, loaded *loadedFleet, outcomes []reconcile.Outcome) fleet.Problems {
	var broken []*fleet.Cluster
	for _, outcome := range outcomes {
		if outcome.Status.Reason == state.BuildFailed && outcome.Wanted == loaded.checkout.Revision {
			broken = append(broken, loaded.Fleet.Cluster(outcome.Cluster))
		}
	}
	// An error here is already in the cluster's status.
	problems, _ := loaded.renderEach(ctx, broken, c.apps.chosen, func(int, []object.Object) error { return nil })
	return problems
}

func resultOf(outcome reconcile.Outcome, changes changeCounts) appliedCluster {
	status := outcome.Status
	result := appliedCluster{
		Cluster: outcome.Cluster, Done: outcome.Done, Revision: outcome.Revision,
		Reason: string(status.Reason), Message: strings.Join(statusMessages(status), "; "), changeCounts: changes,
	}
	switch {
	case outcome.Skipped != "":
		result.Reason, result.Message = "Skipped", outcome.Skipped
	case outcome.Done && status.Reason == state.Progressing:
		status.Message = ""
		result.Reason, result.Message = "Applied", strings.Join(statusMessages(status), "; ")
	case !outcome.Done && status.Reason == state.Ready:
		result.Reason = string(state.Waiting)
	}
	return result
}

func printApplied(w io.Writer, results []appliedCluster) {
	paint := colorsFor(w)
	for _, result := range results {
		word := paint.green(result.Reason)
		if !result.Done {
			word = paint.red(result.Reason)
		}
		line := paint.bold(result.Cluster) + ": " + word
		if changed := result.String(); changed != "" || result.Done && result.Revision != "" {
			line += fmt.Sprintf(" on %s (%s)", phrase.OneLine(phrase.Revision(result.Revision)), cmp.Or(changed, "nothing to change"))
		}
		if result.Message != "" {
			line += ": " + phrase.OneLine(result.Message)
		}
		_, _ = fmt.Fprintln(w, line)
	}
}
