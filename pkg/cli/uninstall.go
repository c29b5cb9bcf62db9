package cli

import (
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/internal/install"
)

type uninstallCommand struct {
	source      sourceFlags
	clusters    clusterFlags
	uninstaller install.Uninstaller
}

func newUninstallCommand() *cobra.Command {
	c := uninstallCommand{uninstaller: install.Uninstaller{Timeout: 2 * time.Minute}}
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
	c.source.register(cmd)
	c.clusters.register(cmd, &c.source)
	flags := cmd.Flags()
	flags.BoolVar(&c.uninstaller.Force, "force", false, "delete the pods that run across links")
	flags.StringVar(&c.uninstaller.Dialer.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: as for kubectl)")
	flags.Var((*positiveDuration)(&c.uninstaller.Timeout), "timeout", "how long to wait for each cluster")
	return cmd
}

func (c *uninstallCommand) run(cmd *cobra.Command, args []string) error {
	u := c.uninstaller
	c.source.options.SkipDigest, c.source.fetchTimeout = true, min(u.Timeout, defaultFetchTimeout)
	loaded, err := c.source.load(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()
	u.Fleet, u.Log = loaded.Fleet, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if u.Clusters, err = c.clusters.dialled(u.Fleet); err != nil {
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
