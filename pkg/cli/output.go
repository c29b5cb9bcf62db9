package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// outputFlag is -o.
type outputFlag struct {
	format  string
	formats []string
}

// register adds the flag. The first format is the default.
func (f *outputFlag) register(cmd *cobra.Command, formats ...string) {
	f.format, f.formats = formats[0], formats
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(formats, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (*outputFlag) Type() string     { return "format" }
func (f *outputFlag) String() string { return f.format }

func (f *outputFlag) Set(format string) error {
	if format = strings.ToLower(format); !slices.Contains(f.formats, format) {
		return fmt.Errorf("use one of %s", strings.Join(f.formats, ", "))
	}
	f.format = format
	return nil
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
