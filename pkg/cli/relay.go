package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/agent/usage"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/relay"
	"github.com/exclave-dev/exclave/pkg/relay/callers"
	"github.com/exclave-dev/exclave/pkg/relay/guard"
	"github.com/exclave-dev/exclave/pkg/relay/resolver"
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
		r.Ports[target], err = relay.ListenTCP(ctx, ":"+strconv.Itoa(port))
		if err != nil {
			return fmt.Errorf("--listen %s: %w", target, err)
		}
	}
	r.Attach, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(contract.RelayAttachPort))
	if err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	if f.inHost {
		kubelets, err := relay.KubeletTargets(config, f.link)
		if err != nil {
			return err
		}
		maps.Copy(r.Targets, kubelets)
		r.Targets[contract.TargetUsage] = usage.Serve(cluster, f.link)
		resolveAndScreen(ctx, parts, r, cluster, f.link)
	} else {
		guardHome(ctx, parts, r, cluster, f.link)
	}
	serveGateways(ctx, parts, r, cluster)
	parts.Go(func() error { return r.Run(ctx) })
	return parts.Wait()
}

// resolveAndScreen gives a host's relay its DNS, and has it name each caller that is a pod.
func resolveAndScreen(ctx context.Context, parts *errgroup.Group, r *relay.Relay, cluster kubernetes.Interface, link string) {
	infrastructure := callers.NewInfrastructure(cluster)
	r.Judged = func(_ context.Context, _ string, caller netip.Addr) bool { return !infrastructure.Has(caller) }
	parts.Go(func() error { infrastructure.Run(ctx); return nil })
	parts.Go(func() error {
		return resolver.Run(ctx, resolver.Options{
			Cluster: cluster, Link: link, IsNode: infrastructure.Has, Log: r.Log,
			Unlisted: func(ctx context.Context, pod netip.Addr, service contract.Service) error {
				return r.Tell(ctx, contract.TargetUnlisted, service.Namespace+"/"+service.Name, pod)
			},
		})
	})
}

// guardHome has a home's relay hold its link to the home's NetworkPolicies.
func guardHome(ctx context.Context, parts *errgroup.Group, r *relay.Relay, cluster kubernetes.Interface, link string) {
	view := guard.NewView(cluster)
	names := relay.NewNames(cluster, link, r.Log, view.Changed)
	g := &guard.Guard{View: view, Link: link, Workload: contract.RelayName(link), Names: func() contract.Directory {
		names.Await(ctx)
		return names.Get()
	}}
	r.GuardWith(g)
	parts.Go(func() error { view.Run(ctx); return nil })
	parts.Go(func() error { names.Run(ctx); return nil })
	parts.Go(func() error { g.KeepOpenings(ctx, r.Log); return nil })
}
