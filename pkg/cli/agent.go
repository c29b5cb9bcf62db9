package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/exclave-dev/exclave/pkg/agent"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/text/spelling"
)

type agentFlags struct {
	source      sourceFlags
	dialer      kube.Dialer
	peering     string
	webhookPort uint16
	options     agent.Options
}

func newAgentCommand() *cobra.Command {
	f := &agentFlags{options: agent.Options{RenewAfter: 24 * time.Hour, LeaseDuration: defaultLeaseDuration}}
	cmd := &cobra.Command{
		Use:   "agent [SOURCE] --peering NAME --address IP",
		Short: "Serve the virtual nodes of a Peering whose agent is External",
		Long: `Serve the virtual nodes of a Peering whose agent is External.

Run ` + "`exclave apply`" + ` first. SOURCE says which kubeconfig contexts to use; the agent
then follows the config that is applied at home, and acts with each link's own rights.

In the pods that Exclave renders, it runs with no arguments.`,
		Example: "  exclave agent --peering training --address 192.0.2.10",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.source.registerOffline(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.dialer.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: where kubectl looks)")
	flags.StringVar(&f.peering, "peering", "", "the `name` of the Peering to serve")
	flags.StringVar(&f.options.Address, "address", "", "the `IP` of this machine at which the home API server reaches the agent")
	flags.Uint16Var(&f.webhookPort, "webhook-port", contract.ExternalWebhookPort, "the `port` for admission requests; 0 picks a free one")
	flags.StringVar(&f.options.MetricsAddress, "metrics-addr", "", "serve Prometheus metrics at this `address`, such as :8080")
	flags.Var((*positiveDuration)(&f.options.RenewAfter), "renew-after", "the age at which a link's tokens are replaced")
	flags.Var((*leaseDuration)(&f.options.LeaseDuration), "lease-duration", "how long another replica waits for this one if it dies as the leader")
	return cmd
}

func (f *agentFlags) run(cmd *cobra.Command, args []string) (err error) {
	if f.peering == "" && len(args) == 0 && os.Getenv("POD_NAME") != "" {
		err = f.inPod()
	} else {
		err = f.external(cmd, args)
	}
	if err != nil {
		return err
	}
	defer func() { _ = f.options.Webhook.Close() }()
	var pacing sync.WaitGroup
	defer pacing.Wait()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	pacing.Go(func() { paceGC(ctx, agentGCPercent) })
	f.options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	klog.SetSlogLogger(f.options.Log)
	controllerlog.SetLogger(logr.FromSlogHandler(f.options.Log.Handler()).V(1))
	return agent.Run(ctx, f.options)
}

func (f *agentFlags) inPod() (err error) {
	options := &f.options
	options.Local, err = rest.InClusterConfig()
	if err != nil {
		return err
	}
	options.Identity, options.Address = os.Getenv("POD_NAME"), cmp.Or(options.Address, os.Getenv("POD_IP"))
	options.HealthAddress = ":" + strconv.Itoa(contract.AgentHealthPort)
	options.MetricsAddress = cmp.Or(options.MetricsAddress, ":"+strconv.Itoa(contract.AgentMetricsPort))
	options.Webhook, err = net.Listen("tcp", fmt.Sprintf(":%d", f.webhookPort))
	return err
}

func (f *agentFlags) external(cmd *cobra.Command, args []string) error {
	options := &f.options
	if f.peering == "" {
		return errors.New("give --peering, the name of a Peering with agent.runIn: External")
	}
	loaded, err := f.source.load(cmd, args)
	if err != nil {
		return err
	}
	declared := loaded.Fleet
	loaded.Close()
	peering, err := externalPeering(declared, f.peering)
	if err != nil {
		return err
	}
	if ip := net.ParseIP(options.Address); ip == nil || ip.IsUnspecified() {
		return fmt.Errorf("give --address, the IP of this machine at which the API server of %s reaches the agent", peering.Home)
	}
	dialer := f.dialer.ForManyClusters()
	options.External = &agent.External{Peering: peering.Name, Kubeconfig: func(name string) (*rest.Config, error) {
		address := kube.Address{Name: name} // A host that was added since has the default context.
		if c := declared.Cluster(name); c != nil {
			address = kube.AddressOf(c)
		}
		return dialer.Config(cmd.Context(), address)
	}}
	options.Local, err = options.External.Kubeconfig(peering.Home)
	if err != nil {
		return fmt.Errorf("cluster %s: %w", peering.Home, err)
	}
	options.Webhook, err = net.Listen("tcp", net.JoinHostPort(options.Address, strconv.Itoa(int(f.webhookPort))))
	if err != nil {
		return fmt.Errorf("%w; check --address and --webhook-port", err)
	}
	// No two processes listen at one address, and one that restarts listens there again.
	machine, _ := os.Hostname()
	options.Identity = machine + "_" + options.Webhook.Addr().String()
	return nil
}

func externalPeering(declared *fleet.Fleet, name string) (*fleet.Peering, error) {
	peering := declared.Peering(name)
	if peering == nil {
		var names []string
		for _, p := range declared.Peerings {
			names = append(names, p.Name)
		}
		return nil, fmt.Errorf("the fleet has no Peering %q%s", name, spelling.Hint(name, names))
	}
	if peering.Agent.RunIn != fleet.RunInExternal {
		return nil, fmt.Errorf("the agent of Peering %q runs in a pod (agent.runIn: %s); set that to External to start it yourself", name, peering.Agent.RunIn)
	}
	return peering, nil
}
