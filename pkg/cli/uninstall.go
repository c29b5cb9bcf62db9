package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/install"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

type uninstallCommand struct {
	reachFlags
	force bool
}

func newUninstallCommand() *cobra.Command {
	var c uninstallCommand
	cmd := &cobra.Command{
		Use:   "uninstall [SOURCE]",
		Short: "Remove Exclave from clusters",
		Long: `Uninstall stops the reconcilers, revokes their accounts, and removes what Exclave
generated, its state and its namespace. Each cluster keeps its own manifests, its
mapped namespaces and its volumes.

While pods run across a link it changes nothing, unless --force is given.`,
		Example: `  # Every Push cluster of the fleet
  exclave uninstall

  # One cluster
  exclave uninstall --cluster store-lyon`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 2*time.Minute, "how long to wait for each cluster")
	cmd.Flags().BoolVar(&c.force, "force", false, "delete the pods that run across links")
	return cmd
}

func (c *uninstallCommand) run(cmd *cobra.Command, args []string) error {
	c.options.SkipDigest, c.fetchTimeout = true, min(c.timeout, defaultFetchTimeout)
	loaded, err := c.load(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()
	u := install.Uninstaller{Fleet: loaded.Fleet, Dialer: c.dialer, Timeout: c.timeout, Force: c.force, Log: plainLogger(cmd.ErrOrStderr())}
	u.Clusters, err = c.clusters.chooseReachable(u.Fleet)
	if err != nil {
		return err
	}
	outcomes, err := u.Uninstall(cmd.Context())
	for _, left := range u.Fleet.Clusters {
		if err == nil && left.Delivery == fleet.Pull && c.clusters.matches(&left) && !c.clusters.named(left.Name) {
			outcomes = append(outcomes, install.Outcome{Cluster: left.Name, Summary: "left alone, as a Pull cluster; name it with --cluster"})
		}
	}
	return errors.Join(err, printOutcomes(cmd, outcomes))
}
