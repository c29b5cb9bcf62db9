package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/exclave-dev/exclave/pkg/review/starter"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

type initCommand struct {
	kubeconfig string
	contexts   []string
	options    starter.Options
}

func newInitCommand() *cobra.Command {
	var c initCommand
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter fleet from the kubeconfig, and a CI workflow",
		Long: `Init writes a fleet with a Cluster for each cluster in the kubeconfig, a GitHub workflow
that validates pull requests and posts their plan, and a JSON Schema for editors.
DIR is the repository's root. It dials no cluster, and never overwrites a file.`,
		Example: `  # Every cluster in the kubeconfig
  exclave init

  # Two of them, the home first
  exclave init my-fleet --context hub --context gpu --image registry.example.com/exclave:v1`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, then ~/.kube/config)")
	flags.StringArrayVar(&c.contexts, "context", nil, "only the context of this `name`; may be repeated")
	flags.StringVar(&c.options.Path, "path", "clusters", "the fleet's `folder`, from the repository's root")
	flags.StringVar(&c.options.Image, "image", "", "Exclave's `image`, where the clusters and CI can pull it")
	return cmd
}

func (c *initCommand) run(cmd *cobra.Command, args []string) error {
	dir := "."
	if len(args) > 0 {
		dir = args[0]
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = c.kubeconfig, nil
	config, err := rules.Load()
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	clusters, leftOut, err := starter.Clusters(config, c.contexts)
	if err != nil {
		return err
	}
	c.options.Name, c.options.Clusters = filepath.Base(absolute), clusters
	files, err := starter.Files(c.options)
	if err != nil {
		return err
	}
	for _, context := range leftOut {
		cmd.PrintErrf("Left out the context %q, as another names the same cluster\n", context)
	}
	outcomes, err := starter.Write(dir, files)
	for _, outcome := range outcomes {
		if name := phrase.OneLine(filepath.Join(dir, outcome.Path)); outcome.Kept {
			cmd.PrintErrf("Kept %s, which exists already\n", name)
		} else {
			cmd.PrintErrf("Wrote %s\n", name)
		}
	}
	if err == nil && !outcomes[0].Kept {
		cmd.PrintErrf("The fleet has %s. Edit it, then check it with `exclave validate`.\n", phrase.Count(len(clusters), "cluster"))
	}
	if err == nil && !outcomes[1].Kept && c.options.Image == "" {
		cmd.PrintErrln("The workflow runs the image that the Fleet names on the base branch. Until it names one, set FALLBACK_IMAGE in the workflow.")
	}
	return err
}
