package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/status/page"
	"github.com/exclave-dev/exclave/pkg/status/server"
)

// The times between polls of a source on this machine, and of a Git server.
const (
	localPollInterval  = time.Second
	remotePollInterval = 5 * time.Second
)

type uiCommand struct {
	reachFlags
	pageFlags
	interval time.Duration
}

func newUICommand() *cobra.Command {
	var c uiCommand
	cmd := &cobra.Command{
		Use:   "ui [SOURCE]",
		Short: "Serve a read-only web page of the fleet",
		Long: `UI follows Git and the clusters with your own kubeconfig, and serves a page of what
runs where. It writes nothing, and needs nothing installed in a cluster.

The first line of its output is the page's URL, with a random token. On any
address but loopback it needs a token of your own, which it does not print.`,
		Example: `  exclave ui
  exclave ui https://github.com/example/fleet -l tier=store
  exclave ui --addr :8082 --token-file token.txt`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.reachFlags.register(cmd, time.Minute, "how long a checkout may take")
	c.pageFlags.register(cmd, "", "127.0.0.1:0", "the `address` that serves the page; port 0 is a free one")
	cmd.Flags().Var((*positiveDuration)(&c.interval), "interval",
		fmt.Sprintf("the time between polls of Git (default: %s, or %s for a server)", localPollInterval, remotePollInterval))
	return cmd
}

func (c *uiCommand) run(cmd *cobra.Command, args []string) error {
	c.options.Incremental, c.fetchTimeout = true, c.timeout
	from, err := c.open(args)
	if err != nil {
		return err
	}
	ui, err := c.listen(cmd)
	if err != nil {
		return err
	}
	ctrllog.SetLogger(logr.Discard())
	options := c.reconcileOptions(from)
	options.Observer = &reconcileObserver{log: plainLogger(cmd.ErrOrStderr())}
	switch {
	case c.interval != 0:
		options.Interval = c.interval
	case from.Remote():
		options.Interval = remotePollInterval
	default:
		options.Interval = localPollInterval
	}
	reconciler := reconcile.New(options)

	running, ctx := errgroup.WithContext(cmd.Context())
	running.Go(func() error { reconciler.FollowSource(ctx); return nil })
	running.Go(func() error { return c.checkChoice(ctx, reconciler) })
	servePage(ctx, running, ui, status.NewLive(reconciler))
	running.Go(func() error { paceGC(ctx, gcPercent); return nil })
	return running.Wait()
}

// checkChoice fails if --cluster or -l cannot be meant for the first fleet to be read.
func (c *uiCommand) checkChoice(ctx context.Context, reconciler *reconcile.Reconciler) error {
	for {
		source, changed := reconciler.SourceView()
		if source.Fleet != nil {
			_, err := c.clusters.choose(source.Fleet)
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
}

func servePage(ctx context.Context, running *errgroup.Group, ui *server.UI, model *status.Live) {
	running.Go(func() error { model.Run(ctx); return nil })
	running.Go(func() error { return ui.Serve(ctx, page.New(model)) })
}

// pageFlags say where the page is served, and to whom.
type pageFlags struct {
	// prefix begins the names of the flags.
	prefix             string
	address, tokenFile string
}

func (f *pageFlags) register(cmd *cobra.Command, prefix, address, addressUsage string) {
	f.prefix = prefix
	cmd.Flags().StringVar(&f.address, prefix+"addr", address, addressUsage)
	cmd.Flags().StringVar(&f.tokenFile, prefix+"token-file", "", "a `file` with the token that opens the page (default: $"+contract.UITokenVariable+", or on loopback a random one)")
}

// listen opens the address, and prints the page's URL.
func (f *pageFlags) listen(cmd *cobra.Command) (*server.UI, error) {
	token, err := f.token()
	if err != nil {
		return nil, err
	}
	ui, err := server.ListenUI(f.address, token)
	if errors.Is(err, server.ErrNoToken) {
		return nil, fmt.Errorf("--%saddr %s: %w; give one with --%[1]stoken-file or $%[4]s", f.prefix, f.address, err, contract.UITokenVariable)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page: %w", err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), ui.URL)
	return ui, err
}

func (f *pageFlags) token() (string, error) {
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv(contract.UITokenVariable)), nil
	}
	content, err := os.ReadFile(f.tokenFile)
	if err != nil {
		return "", fmt.Errorf("--%stoken-file: %w", f.prefix, err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("--%stoken-file: %s is empty", f.prefix, f.tokenFile)
	}
	return token, nil
}
