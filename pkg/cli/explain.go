package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/review/explain"
)

type explainCommand struct {
	source    sourceFlags
	clusters  clusterFlags
	output    outputFlag
	namespace string
}

func newExplainCommand() *cobra.Command {
	var c explainCommand
	cmd := &cobra.Command{
		Use:   "explain [SOURCE]",
		Short: "Show who lends capacity to whom, or where a namespace can run",
		Long: `Explain shows each home with its hosts. In a large fleet, clusters that are alike are
shown once; --cluster and -l narrow it to some clusters and their links.

With -n it says where a namespace's pods can run, what they can reach, and which line
rules out each other cluster. It needs no cluster.`,
		Example: `  # The topology
  exclave explain

  # Why checkout does not run in one store
  exclave explain -n checkout --cluster store-leeds

  # As a picture
  exclave explain -o svg > fleet.svg`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.source.registerOffline(cmd)
	c.clusters.register(cmd, &c.source)
	c.output.register(cmd, "text", "mermaid", "svg")
	cmd.Flags().StringVarP(&c.namespace, "namespace", "n", "", "explain the namespace of this `name`, as its home calls it")
	_ = cmd.RegisterFlagCompletionFunc("namespace", cobra.NoFileCompletions)
	return cmd
}

func (c *explainCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("namespace") && k8svalidation.IsDNS1123Label(c.namespace) != nil {
		return fmt.Errorf("-n %q is not a namespace; give one name, of lower-case letters, digits and '-'", c.namespace)
	}
	loaded, err := c.source.load(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()
	if _, err := c.clusters.choose(loaded.Fleet); err != nil {
		return err
	}
	var picture *explain.Picture
	var text string
	if c.namespace == "" {
		picture = explain.Topology(loaded.Fleet, c.clusters.matches)
		text = picture.Text()
	} else {
		namespace := explain.ForNamespace(loaded.Fleet, c.namespace, c.clusters.matches)
		picture, text = namespace.Picture(), namespace.Text()
	}
	switch c.output.format {
	case "mermaid":
		text = picture.Mermaid()
	case "svg":
		text = picture.SVG()
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}
