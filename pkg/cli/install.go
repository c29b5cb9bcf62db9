package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/deliver/install"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

type installCommand struct {
	reachFlags
	request install.Request

	eventsAddr, outputDir string
	interval              time.Duration
	export, wait          bool
	copyLogins            bool
}

func newInstallCommand() *cobra.Command {
	var c installCommand
	cmd := &cobra.Command{
		Use:   "install SOURCE --into CLUSTER",
		Short: "Run reconcilers in a cluster",
		Long: `Install puts two reconcilers into a cluster, where they follow the Git URL SOURCE.
They get an administrator's account of their own in each cluster that they serve:
every Push cluster, or those that --cluster and -l choose. In a Pull cluster they
serve that cluster alone.

Run it again to upgrade, or after adding a cluster. Install into a second cluster
too, and the fleet has no hub to lose.`,
		Example: `  # The token is copied into a Secret for the reconcilers
  EXCLAVE_GIT_TOKEN=... exclave install https://git.example.com/fleet.git --into hq

  # A site behind NAT; naming its home too issues the link's credentials
  exclave install https://git.example.com/fleet.git --into store-lyon --cluster store-lyon --cluster hq`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
	c.register(cmd, 5*time.Minute, "how long to wait for each cluster, and for the pods")
	flags := cmd.Flags()
	flags.StringVar(&c.request.Into, "into", "", "the `cluster` to run the reconcilers in")
	flags.StringVar(&c.request.GitSecret, "git-secret", "", "the `name` of a Secret in exclave-system, laid out as Flux's (default: a copy of the credentials that this command uses)")
	flags.StringVar(&c.request.WebhookSecret, "git-webhook-secret", "", "take Git webhooks, signed with the key \"token\" of the Secret of this `name` in exclave-system")
	flags.StringVar(&c.request.UISecret, "ui-secret", "", "serve the web page on port 8082, to those who know the key \"token\" of the Secret of this `name` in exclave-system")
	flags.Var((*positiveDuration)(&c.interval), "interval", "how often the reconcilers poll Git (default: as for reconcile)")
	flags.StringVar(&c.eventsAddr, "events-addr", "", "the `URL` of Flux's notification-controller (default: its Service, if the Fleet's notifications name this cluster)")
	flags.BoolVar(&c.export, "export", false, "only print the objects, without the Secrets that hold credentials")
	flags.StringVar(&c.outputDir, "output-dir", "", "as --export, but write CLUSTER.yaml files to this `folder`")
	flags.BoolVar(&c.wait, "wait", true, "wait until the reconcilers run")
	c.registerSources(cmd)
	_ = cmd.MarkFlagRequired("into")
	_ = cmd.RegisterFlagCompletionFunc("into", c.completeNames(clusterNames))
	return cmd
}

func (c *installCommand) run(cmd *cobra.Command, args []string) error {
	from, err := c.open(args)
	if err != nil {
		return err
	}
	if !from.Remote() {
		return fmt.Errorf("a pod cannot read %s; give the repository's https:// or ssh:// URL", from)
	}
	c.request.URL = from.String()
	if c.request.GitSecret == "" {
		c.request.GitCredentials, err = from.Secret()
		if err != nil {
			return fmt.Errorf("%w, or a Secret with --git-secret", err)
		}
	}
	c.request.Keys, err = c.readKeys(cmd)
	if err != nil {
		return err
	}
	c.fetchTimeout = min(c.timeout, defaultFetchTimeout)
	loaded, err := c.load(cmd, args)
	if err != nil {
		return err
	}
	defer loaded.Close()
	c.request.SourceCredentials, err = c.sourceCredentials(cmd, loaded)
	if err != nil {
		return err
	}
	plan, err := c.plan(cmd, loaded.Fleet)
	if err != nil {
		return err
	}
	if c.export || c.outputDir != "" {
		return c.print(cmd, plan)
	}
	outcomes, err := install.Installer{
		Plan: plan, Dialer: c.dialer, Timeout: c.timeout, Wait: c.wait,
		Log: plainLogger(cmd.ErrOrStderr()),
	}.Install(cmd.Context())
	return errors.Join(err, printOutcomes(cmd, outcomes))
}

func (c *installCommand) plan(cmd *cobra.Command, f *fleet.Fleet) (_ *install.Plan, err error) {
	r := c.request
	r.Fleet, r.Named = f, c.clusters.names
	r.Selected, err = c.clusters.chooseReachable(f)
	if err != nil {
		return nil, err
	}
	for _, name := range c.clusters.names {
		r.SelectionFlags = append(r.SelectionFlags, "--cluster="+name)
	}
	if selector := c.clusters.selector.String(); selector != "" {
		r.SelectionFlags = append(r.SelectionFlags, "--selector="+selector)
	}
	r.ReconcileFlags = []string{"--path=" + c.path}
	for _, name := range []string{"ref", "interval", "events-addr", "build-timeout", "build-memory", "sops-program"} {
		if flag := cmd.Flag(name); flag.Changed {
			r.ReconcileFlags = append(r.ReconcileFlags, fmt.Sprintf("--%s=%s", name, flag.Value))
		}
	}
	if n := f.Notifications; n != nil && n.Cluster == r.Into && !cmd.Flag("events-addr").Changed {
		r.ReconcileFlags = append(r.ReconcileFlags, "--events-addr=http://notification-controller."+n.Namespace+".svc/")
	}
	return install.NewPlan(r)
}

func (c *installCommand) print(cmd *cobra.Command, plan *install.Plan) error {
	clusters := append([]*fleet.Cluster{plan.Fleet.Cluster(plan.Into)}, plan.Remotes()...)
	texts := make([][]byte, len(clusters))
	for i, target := range clusters {
		objects, err := plan.Objects(target.Name)
		if err != nil {
			return err
		}
		texts[i], err = clusterYAML(target.Name, objects)
		if err != nil {
			return err
		}
	}
	for _, secret := range plan.Secrets() {
		cmd.PrintErrf("Not printed, because it holds credentials: Secret %s in %s\n", secret, plan.Into)
	}
	return printClusters(cmd, c.outputDir, clusters, texts)
}

// printOutcomes prints a line for each cluster, and fails if any of them did.
func printOutcomes(cmd *cobra.Command, outcomes []install.Outcome) error {
	var failed, notRunning int
	paint := colorsFor(cmd.OutOrStdout())
	for _, o := range outcomes {
		text := o.Summary
		if o.Err != nil {
			text = paint.red("failed: ") + phrase.OneLine(o.Err.Error())
			failed++
		}
		if errors.Is(o.Err, install.ErrNotRunning) {
			notRunning++
		}
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n", paint.bold(o.Cluster+":"), text)
	}
	switch failed {
	case 0:
		return nil
	case notRunning:
		return errFinding
	}
	return fmt.Errorf("%s failed; it is safe to run this again", phrase.Count(failed, "cluster"))
}
