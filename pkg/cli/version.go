package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// buildInfo is the output of `version -o json`.
type buildInfo struct {
	Version   string `json:"version"`
	Commit    string `json:"commit,omitempty"`
	Go        string `json:"go"`
	Platform  string `json:"platform"`
	CUE       string `json:"cue,omitempty"`
	Kustomize string `json:"kustomize,omitempty"`
}

// version is set by the linker, in `make dist` and `make image`.
var version string

// readBuildInfo otherwise takes the version from what the Go toolchain stamps into a binary.
func readBuildInfo() buildInfo {
	result := buildInfo{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return result
	}
	result.Version = cmp.Or(version, info.Main.Version, result.Version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			result.Commit = setting.Value
		}
	}
	for _, module := range info.Deps {
		switch module.Path {
		case "cuelang.org/go":
			result.CUE = module.Version
		case "sigs.k8s.io/kustomize/api":
			result.Kustomize = module.Version
		}
	}
	return result
}

func newVersionCommand() *cobra.Command {
	var output outputFlag
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print Exclave's version",
		Example:           "  exclave version\n\n  # With the commit, and the versions of CUE and kustomize\n  exclave version -o json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info := readBuildInfo()
			if output.format == "json" {
				return printJSON(cmd.OutOrStdout(), info)
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "exclave", info.Version, info.Go, info.Platform)
			return err
		},
	}
	output.register(cmd, "text", "json")
	return cmd
}
