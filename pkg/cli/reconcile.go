package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/deliver/reconcile"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/pkg/status/metrics"
	"github.com/exclave-dev/exclave/pkg/status/server"
)

// webhookSecretVariable keeps the secret off the command line, where any user could read it.
const webhookSecretVariable = "EXCLAVE_GIT_WEBHOOK_SECRET"

type reconcileCommand struct {
	reachFlags
	interval      time.Duration
	eventsAddress string
	serving       server.Options
	page          pageFlags
	logFormat     outputFlag
	verbose       bool
}

func newReconcileCommand() *cobra.Command {
	c := reconcileCommand{interval: 30 * time.Second}
	cmd := &cobra.Command{
		Use:   "reconcile SOURCE",
		Short: "Keep the clusters matching Git, for ever",
		Long: `Reconcile polls Git, applies each new commit wave by wave, and repairs drift as
soon as a watch shows it. Run any number, anywhere: a Lease in each cluster says
which of them serves it. Without Git it goes on from what the clusters store.`,
		Example: `  exclave reconcile https://github.com/example/fleet --ref main
  exclave reconcile git@github.com:example/fleet --cluster store-lyon --metrics-addr :8080`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 5*time.Minute, "how long a checkout may take, and how long a cluster may be unhealthy before that is a failure")
	c.registerWriting(cmd)
	c.logFormat.register(cmd, "text", "json")
	flags := cmd.Flags()
	flags.Var((*positiveDuration)(&c.interval), "interval", "the time between polls of Git")
	flags.StringVar(&c.dialer.InCluster, "in-cluster", "", "the `name` of the cluster whose pod this is; the others are then reached through Secrets there")
	flags.StringVar(&c.eventsAddress, "events-addr", "", "the `URL` of Flux's notification-controller")
	flags.StringVar(&c.serving.MetricsAddress, "metrics-addr", "", "the `address` that serves /metrics, /healthz and /readyz")
	flags.StringVar(&c.serving.ProbeAddress, "probe-addr", "", "an `address` that serves /healthz and /readyz alone")
	flags.StringVar(&c.serving.WebhookAddress, "git-webhook-addr", "", "the `address` at which a call signed with $"+webhookSecretVariable+" causes a poll")
	c.page.register(cmd, "ui-", "", "the `address` that serves the read-only web page, whose URL is then printed")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "log each object that is written")
	return cmd
}

func (c *reconcileCommand) run(cmd *cobra.Command, args []string) error {
	c.options.Incremental = true
	from, err := c.open(args)
	if err != nil {
		return err
	}
	c.serving.Webhook.Secret = strings.TrimSpace(os.Getenv(webhookSecretVariable))
	if c.serving.WebhookAddress != "" && c.serving.Webhook.Secret == "" {
		return fmt.Errorf("--git-webhook-addr needs the webhook's secret in $%s", webhookSecretVariable)
	}
	if c.page.tokenFile != "" && c.page.address == "" {
		return errors.New("--ui-token-file needs --ui-addr")
	}
	if cmd.Flag("timeout").Changed {
		c.fetchTimeout = c.timeout
	}
	options := c.reconcileOptions(from)
	log := newLogger(cmd.ErrOrStderr(), c.logFormat.format, c.verbose)
	observer := &reconcileObserver{log: log, metrics: metrics.New()}
	if c.eventsAddress != "" {
		observer.flux, err = notify.New(c.eventsAddress, log)
		if err != nil {
			return err
		}
		observer.metrics.DroppedEvents = observer.flux.Dropped
	}
	options.Builder, options.Interval, options.Log, options.Observer = build.New(c.limits), c.interval, log, observer
	options.Builder.Fetcher = c.fetcher(from)
	options.Builder.Keys = c.keys.keys()
	reconciler := reconcile.New(options)
	observer.metrics.Statuses, c.serving.Webhook.Poll = reconciler.Statuses, reconciler.Poll
	c.serving.Metrics = observer.metrics
	c.serving.Ready = func() error {
		if poll, _ := reconciler.Statuses(); poll.Began.IsZero() {
			return errors.New("the first poll of Git has not finished")
		}
		return nil
	}

	log.Info("reconciling", "source", from.String(), "identity", reconciler.Identity(), "interval", c.interval)
	running, ctx := errgroup.WithContext(cmd.Context())
	if c.page.address != "" {
		ui, err := c.page.listen(cmd)
		if err != nil {
			return err
		}
		servePage(ctx, running, ui, status.NewLiveSharing(reconciler))
	}
	running.Go(func() error { return server.Serve(ctx, c.serving) })
	running.Go(func() error { reconciler.Run(ctx); return nil })
	running.Go(func() error { paceGC(ctx, gcPercent); return nil })
	if observer.flux != nil {
		running.Go(func() error { observer.flux.Run(ctx); return nil })
	}
	return running.Wait()
}
