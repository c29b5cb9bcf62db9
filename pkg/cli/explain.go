package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/exclave-dev/exclave/pkg/review/explain"
)

type explainCommand struct {
	source    sourceFlags
	clusters  clusterFlags
	output    outputFlag
	namespace string
	apps      appFlag
}

func newExplainCommand() *cobra.Command {
	var c explainCommand
	cmd := &cobra.Command{
		Use:   "explain [SOURCE]",
		Short: "Show who lends capacity to whom, where a namespace can run, or where an App goes",
		Long: `Explain shows each home with its hosts. In a large fleet, clusters that are alike are
shown once; --cluster and -l narrow it to some clusters and their links.

With -n it says where a namespace's pods can run, what they can reach, and which line
rules out each other cluster. With --app it says where an App goes, in what order,
and which override set each value. It needs no cluster.`,
		Example: `  # The topology
  exclave explain

  # Why checkout does not run in one store
  exclave explain -n checkout --cluster store-leeds

  # Which override gives production its image
  exclave explain --app checkout --cluster production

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
	c.apps.register(cmd, &c.source)
	cmd.Flags().Lookup("app").Usage = "explain the App of this `name`; may be repeated"
	cmd.MarkFlagsMutuallyExclusive("app", "namespace")
	return cmd
}

func (c *explainCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("namespace") && k8svalidation.IsDNS1123Label(c.namespace) != nil {
		return fmt.Errorf("-n %q is not a namespace; give one name, of lower-case letters, digits and '-'", c.namespace)
	}
	if len(c.apps.chosen) > 0 && c.output.format != "text" {
		return fmt.Errorf("an App is explained only as text; leave out -o %s", c.output.format)
	}
	loaded, err := c.source.load(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()
	if _, err := c.clusters.choose(loaded.Fleet); err != nil {
		return err
	}
	if len(c.apps.chosen) > 0 {
		return c.explainApps(cmd, loaded)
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

func (c *explainCommand) explainApps(cmd *cobra.Command, loaded *loadedFleet) error {
	if err := c.apps.check(appNames(loaded.Fleet)); err != nil {
		return err
	}
	var texts []string
	for _, name := range c.apps.chosen {
		text, err := explain.App(cmd.Context(), loaded.Repository, name, c.clusters.matches)
		if err != nil {
			return err
		}
		texts = append(texts, text)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), strings.Join(texts, "\n"))
	return err
}
