package cli

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/agent/approver"
	"github.com/exclave-dev/exclave/pkg/kube"
)

func newApproverCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "approver",
		Example: "  # In the pod that Exclave renders for it:\n  exclave approver",
		Short:   "Approve the certificates of this home's kubelet ports",
		Long:    "Approve the certificates of this home's kubelet ports.\n\nExclave renders the pods that run this command. You need not run it yourself.",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := rest.InClusterConfig()
			if err != nil {
				return fmt.Errorf("an approver runs in a pod: %w", err)
			}
			home, err := kube.New(config)
			if err != nil {
				return err
			}
			defer home.Close()
			approver.Run(cmd.Context(), home, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			return nil
		},
	}
}
