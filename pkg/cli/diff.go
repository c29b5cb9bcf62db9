package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

type diffCommand struct {
	reachFlags
	output outputFlag
}

func newDiffCommand() *cobra.Command {
	var c diffCommand
	cmd := &cobra.Command{
		Use:   "diff [SOURCE]",
		Short: "Show how the clusters differ from the fleet",
		Long: `Diff shows what apply would create, change and prune, field by field, and writes
nothing. The values in Secrets are masked. The exit status is 1 for a
difference, and 2 when a cluster cannot be compared.`,
		Example: `  exclave diff
  exclave diff --ref my-branch --cluster gpu-east -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 5*time.Minute, "how long to try")
	c.output.register(cmd, "text", "json")
	return cmd
}

// comparedCluster is one element of `diff -o json`.
type comparedCluster struct {
	Cluster string           `json:"cluster"`
	Error   string           `json:"error,omitempty"`
	Objects []comparedObject `json:"objects"`
}

type comparedObject struct {
	object.Ref
	// Action is create, update, prune, hold or leave.
	Action string               `json:"action"`
	Note   string               `json:"note,omitempty"`
	Fields []object.FieldChange `json:"fields,omitempty"`
	// Kept lists the live fields that Git never stated, which stay.
	Kept []string `json:"kept,omitempty"`
}

func (c *diffCommand) run(cmd *cobra.Command, args []string) error {
	ctx, cancel := c.limit(cmd)
	defer cancel()
	loaded, err := c.loadChosen(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()

	compared := []comparedCluster{}
	var failures []error
	differs := false
	for _, comparison := range reconcile.New(c.reconcileOptions(loaded.source)).Diff(ctx, loaded.checkout.Revision, loaded.Repository) {
		cluster, different := comparedFrom(comparison)
		compared, differs = append(compared, cluster), differs || different
		if comparison.Err != nil {
			failures = append(failures, fmt.Errorf("cannot compare %s: %s", comparison.Cluster, phrase.OneLine(comparison.Err.Error())))
		} else if comparison.BuildFailure != "" {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", comparison.Cluster, phrase.OneLine(comparison.BuildFailure))
		}
	}
	if c.output.format == "json" {
		failures = append(failures, printJSON(cmd.OutOrStdout(), compared))
	} else {
		printCompared(cmd.OutOrStdout(), compared)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if differs {
		return errFinding
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "no differences in %s\n", phrase.Count(len(compared), "cluster"))
	return nil
}

func comparedFrom(comparison reconcile.Comparison) (cluster comparedCluster, differs bool) {
	cluster = comparedCluster{Cluster: comparison.Cluster, Error: comparison.BuildFailure, Objects: []comparedObject{}}
	if comparison.Err != nil {
		cluster.Error = comparison.Err.Error()
	}
	actions := map[apply.Action]string{apply.Created: "create", apply.Updated: "update", apply.Deleted: "prune", "": "leave"}
	differs = cluster.Error != ""
	for _, d := range comparison.Differences {
		object := comparedObject{Ref: d.Ref, Action: actions[d.Action], Note: d.Note, Fields: d.Fields, Kept: d.Kept}
		differs = differs || d.Action != ""
		if d.Err != nil {
			object.Note = "the cluster would refuse it: " + d.Err.Error()
		}
		cluster.Objects = append(cluster.Objects, object)
	}
	for _, held := range comparison.Held {
		cluster.Objects = append(cluster.Objects, comparedObject{Ref: held.Ref, Action: "hold", Note: held.Why})
		differs = differs || held.Mass
	}
	return cluster, differs
}
