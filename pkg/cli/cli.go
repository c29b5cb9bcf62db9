// Package cli is the exclave command: its flags, its exit status, and all printing.
// Data goes to stdout and progress to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/cli/startup"
	"github.com/exclave-dev/exclave/pkg/source"
)

// errFinding ends a command that did its work and has already printed what it
// found: an invalid fleet, a difference, or a cluster that is not Ready.
var errFinding = errors.New("finding")

// Main runs the command that os.Args names, and returns its exit status: 0 when
// all is fine, 1 for a finding, and 2 when the command could not do its work.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	err := newRootCommand().ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFinding):
		return 1
	case errors.As(err, new(source.RefusedError)):
		fmt.Fprintln(os.Stderr, "exclave:", err)
		return 1
	default:
		fmt.Fprintln(os.Stderr, "exclave:", err)
		return 2
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "exclave",
		Short: "Make several Kubernetes clusters work as one, from Git",
		Example: `  exclave init        # write a starter fleet from the kubeconfig
  exclave validate    # check it
  exclave apply       # make the clusters match it`,
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       readBuildInfo().Version,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			// These are often over before the first collection. The others care more for their memory.
			if !slices.Contains([]string{"validate", "render", "plan", "explain"}, cmd.Name()) {
				startup.End()
			}
		},
	}
	root.SetVersionTemplate("exclave {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(newValidateCommand(), newRenderCommand(), newPlanCommand(), newVersionCommand(), newCompletionCommand())
	root.AddCommand(newAgentCommand(), newRelayCommand(), newGatewayCommand(), newApproverCommand(), newHostsCommand())
	root.AddCommand(newInstallCommand(), newUninstallCommand())
	root.AddCommand(newDiffCommand(), newApplyCommand(), newReconcileCommand(), newStatusCommand(), newHistoryCommand(), newUICommand())
	root.AddCommand(newInitCommand(), newImportCommand(), newExplainCommand(), newLockCommand())
	return root
}
