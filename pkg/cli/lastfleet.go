package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/source"
	"github.com/exclave-dev/exclave/pkg/status"
)

// lastFleet follows a source for a command that works while Git is down or broken.
type lastFleet struct {
	// fleet is the last valid one to be read, if any, and revision the last one tried.
	fleet    *fleet.Fleet
	revision source.Revision
	// valid is the fleet's revision. invalid and mistakes are set while that is not the last one tried.
	valid    source.Revision
	invalid  string
	mistakes []string
}

// refresh reads the fleet again if the source has moved.
func (l *lastFleet) refresh(cmd *cobra.Command, args []string, flags *reachFlags, from *source.Source) error {
	flags.fetchTimeout = flags.timeout
	if l.revision != (source.Revision{}) {
		ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if now, err := from.Resolve(ctx); err != nil || now == l.revision {
			return err
		}
	}
	loaded, err := flags.loadQuietly(cmd.Context(), args, flags.builder())
	if err != nil {
		return err
	}
	defer loaded.Close()
	l.revision, l.invalid, l.mistakes = loaded.checkout.Revision, "", status.Mistakes(loaded.Problems)
	if loaded.Fleet != nil {
		l.fleet, l.valid = loaded.Fleet, l.revision
		return nil
	}
	l.invalid = "it does not validate"
	printProblems(cmd.ErrOrStderr(), loaded.Problems)
	return nil
}

// errNotRemembered ends a command that has neither a fleet nor a cluster to ask.
func errNotRemembered(cmd *cobra.Command, unreadable error, apps fleet.AppChoice) error {
	what := "this source"
	if !apps.Has(fleet.ManifestsApp) {
		what = "that App from this source"
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "no cluster remembers %s; give the URL that the reconciler reads, or name a cluster with --cluster\n", what)
	return cmp.Or(unreadable, errFinding)
}
