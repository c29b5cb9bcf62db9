package cli

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/internal/contract"
	"github.com/exclave-dev/exclave/pkg/internal/relay"
)

func newRelayCommand() *cobra.Command {
	var (
		ip          string
		ports       map[string]int
		nodeMetrics bool
	)
	command := &cobra.Command{
		Use:     "relay",
		Example: "  # In the pod that Exclave renders for it:\n  exclave relay",
		Short:   "Carry connections between this cluster and an agent",
		Long:    "Carry connections between this cluster and an agent.\n\nExclave renders the pods that run this command. You need not run it yourself.",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := netip.ParseAddr(ip); err != nil {
				return fmt.Errorf("--address %q is not an IP address; give the pod's own", ip)
			}
			r := &relay.Relay{
				IP:      ip,
				Ports:   map[string]net.Listener{},
				Targets: relay.Targets{},
				Log:     slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)),
			}
			if nodeMetrics {
				config, err := rest.InClusterConfig()
				if err == nil {
					r.Targets[contract.TargetNodeMetrics], err = relay.NodeMetrics(config)
				}
				if err != nil {
					return fmt.Errorf("--node-metrics: %w", err)
				}
			}
			var err error
			for target, port := range ports {
				if r.Ports[target], err = net.Listen("tcp", ":"+strconv.Itoa(port)); err != nil {
					return fmt.Errorf("--listen %s: %w", target, err)
				}
			}
			if r.Attach, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(contract.RelayAttachPort)); err != nil {
				return err
			}
			return r.Run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&ip, "address", "", "the pod's own `IP`")
	flags.StringToIntVar(&ports, "listen", nil, "hand the connections to a port to one of the agent's targets, as `TARGET=PORT`")
	flags.BoolVar(&nodeMetrics, "node-metrics", false, "let the agent read the resource metrics of this cluster's kubelets")
	return command
}
