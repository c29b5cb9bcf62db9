package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that completes commands, flags, and the names of clusters and Apps",
		Example: `  # In ~/.bashrc; for zsh, the same in ~/.zshrc
  source <(exclave completion bash)

  # For fish
  exclave completion fish > ~/.config/fish/completions/exclave.fish`,
		ValidArgs: []cobra.Completion{"bash", "zsh", "fish", "powershell"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(cmd.ValidArgs, args[0]) {
				return errors.New("completion needs one shell: " + strings.Join(cmd.ValidArgs, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(out)
			}
		},
	}
}

// completeNames offers names from a local fleet. It dials no Git server, which would stall the shell.
func (f *sourceFlags) completeNames(namesIn func(*fleet.Fleet) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if from, err := f.open(args); err != nil || from.Remote() {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		f.options.SkipDigest = true
		loaded, err := f.loadQuietly(cmd.Context(), args, f.builder())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer loaded.Close()
		if loaded.Fleet == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names := slices.DeleteFunc(namesIn(loaded.Fleet), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
