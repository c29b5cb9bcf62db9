package cli

import (
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

type validateCommand struct {
	source   sourceFlags
	clusters clusterFlags
	output   outputFlag
}

// validation is the output of `validate -o json`.
type validation struct {
	Valid    bool           `json:"valid"`
	Clusters int            `json:"clusters"`
	Objects  int64          `json:"objects"`
	Problems fleet.Problems `json:"problems"`
}

func newValidateCommand() *cobra.Command {
	var c validateCommand
	cmd := &cobra.Command{
		Use:   "validate [SOURCE]",
		Short: "Report every mistake in a fleet, its manifests and its Apps",
		Long: `Validate checks the fleet, builds each cluster's manifests, Apps and patches, and
reports every mistake as file:line:column: message. It needs no cluster.

It exits with 0 when there are at most warnings, and with 1 for a mistake.`,
		Example: `  # The repository in this folder, as it stands
  exclave validate

  # A branch on a server
  exclave validate https://git.example.com/fleet.git --ref staging

  # In GitHub Actions, as annotations on the pull request
  exclave validate -o github`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.source.registerOffline(cmd)
	c.clusters.register(cmd, &c.source)
	c.output.register(cmd, "text", "github", "json")
	return cmd
}

func (c *validateCommand) run(cmd *cobra.Command, args []string) error {
	loaded, err := c.source.loadQuietly(cmd.Context(), args, c.source.builder())
	if err != nil {
		return err
	}
	defer loaded.Close()
	var result validation
	problems := loaded.Problems
	if loaded.Fleet != nil {
		clusters, err := c.clusters.choose(loaded.Fleet)
		if err != nil {
			return err
		}
		var objects atomic.Int64
		more, err := loaded.renderEach(cmd.Context(), clusters, nil, func(_ int, rendered []object.Object) error {
			objects.Add(int64(len(rendered)))
			return nil
		})
		if err != nil {
			return err
		}
		problems, result.Clusters, result.Objects = slices.Concat(problems, more), len(clusters), objects.Load()
	}
	result.Valid, result.Problems = !problems.HasErrors(), append(fleet.Problems{}, sortProblems(problems)...)

	switch c.output.format {
	case "json":
		err = printJSON(cmd.OutOrStdout(), result)
	case "github":
		printAnnotations(cmd.OutOrStdout(), result.Problems, workspaceFolder(loaded))
	default:
		printProblems(cmd.OutOrStdout(), result.Problems)
	}
	if c.output.format != "json" {
		cmd.PrintErrln(result.summary(colorsFor(cmd.ErrOrStderr())))
	}
	if err == nil && !result.Valid {
		return errFinding
	}
	return err
}

func (v validation) summary(paint colors) string {
	var mistakes, warnings int
	for _, problem := range v.Problems {
		if problem.Warning {
			warnings++
		} else {
			mistakes++
		}
	}
	summary := paint.red("Invalid:") + " " + phrase.Count(mistakes, "mistake")
	if v.Valid {
		summary = paint.green("Valid:") + " " + phrase.Count(v.Clusters, "cluster") + ", " + phrase.Count(int(v.Objects), "object")
	}
	if warnings > 0 {
		summary += ", " + phrase.Count(warnings, "warning")
	}
	return summary
}
