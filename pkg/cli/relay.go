package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/relay"
	"github.com/exclave-dev/exclave/pkg/internal/resolver"
)

type relayFlags struct {
	ip, link string
	ports    map[string]int
	inHost   bool
}

func newRelayCommand() *cobra.Command {
	var f relayFlags
	command := &cobra.Command{
		Use:     "relay",
		Example: "  # In the pod that Exclave renders for it:\n  exclave relay",
		Short:   "Carry connections between this cluster and an agent",
		Long:    "Carry connections between this cluster and an agent.\n\nExclave renders the pods that run this command. You need not run it yourself.",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return f.run(command.Context(), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)))
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.ip, "address", "", "the pod's own `IP`")
	flags.StringVar(&f.link, "link", "", "the `ID` of the link that it serves")
	flags.StringToIntVar(&f.ports, "listen", nil, "hand the connections to a port to one of the agent's targets, as `TARGET=PORT`")
	flags.BoolVar(&f.inHost, "host", false, "this is the link's host: answer for the home's DNS names, and let the agent read the kubelets' metrics")
	return command
}

func (f *relayFlags) run(ctx context.Context, log *slog.Logger) error {
	if _, err := netip.ParseAddr(f.ip); err != nil {
		return fmt.Errorf("--address %q is not an IP address; give the pod's own", f.ip)
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return fmt.Errorf("a relay runs in a pod: %w", err)
	}
	config.QPS = -1 // Connections wait for its requests.
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	r := &relay.Relay{IP: f.ip, Ports: map[string]net.Listener{}, Targets: relay.Targets{}, Services: relay.NewServices(cluster, f.link, pod), Log: log}
	for target, port := range f.ports {
		if r.Ports[target], err = net.Listen("tcp", ":"+strconv.Itoa(port)); err != nil {
			return fmt.Errorf("--listen %s: %w", target, err)
		}
	}
	if r.Attach, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(contract.RelayAttachPort)); err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	if f.inHost {
		if r.Targets[contract.TargetNodeMetrics], err = relay.NodeMetrics(config); err != nil {
			return err
		}
		parts.Go(func() error { return resolver.Run(ctx, cluster, f.link, log) })
	}
	parts.Go(func() error { return r.Run(ctx) })
	return parts.Wait()
}
