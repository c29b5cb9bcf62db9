package install

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// pullLinks returns the links with a Pull end, whose credentials no reconciler
// can issue: those whose clusters the user named, and the others whose agent runs in Into.
func (p *Plan) pullLinks() (named, unnamed []fleet.Link) {
	isPull := func(name string) bool { return p.Fleet.Cluster(name).Delivery == fleet.Pull }
	isUnnamed := func(name string) bool { return name != p.Into && !slices.Contains(p.Named, name) }
	for _, link := range p.Fleet.Links {
		clusters := []string{link.Home, link.Host, link.AgentCluster}
		switch {
		case link.AgentCluster == "" || !slices.ContainsFunc(clusters, isPull):
		case !slices.ContainsFunc(clusters, isUnnamed):
			named = append(named, link)
		case link.AgentCluster == p.Into && isPull(p.Into):
			unnamed = append(unnamed, link)
		}
	}
	return named, unnamed
}

func (in Installer) issueCredentials(ctx context.Context, into *kube.Client) []Outcome {
	named, unnamed := in.pullLinks()
	for _, link := range unnamed {
		id := contract.LinkID(link.Home, link.Host)
		if _, err := into.CoreV1().Secrets(contract.Namespace).Get(ctx, contract.LinkName(id), metav1.GetOptions{}); apierrors.IsNotFound(err) {
			in.Log.Warn(fmt.Sprintf("a link has no credentials; install again with --cluster %s --cluster %s", link.Home, link.Host), "cluster", in.Into, "link", id)
		}
	}
	outcomes := make([]Outcome, len(named))
	inParallel(named, func(i int, link fleet.Link) {
		outcomes[i] = Outcome{Cluster: link.AgentCluster, Summary: "link " + contract.LinkID(link.Home, link.Host) + " has its credentials"}
		if err := within(ctx, in.Timeout, func(ctx context.Context) error { return in.issue(ctx, link) }); err != nil {
			outcomes[i].Err = fmt.Errorf("link %s: %w", contract.LinkID(link.Home, link.Host), err)
		}
	})
	return outcomes
}

// issue makes the link's accounts if no reconciler has yet, so that the order
// of installing does not matter. They have no rights until one does.
func (in Installer) issue(ctx context.Context, link fleet.Link) error {
	id, clients := contract.LinkID(link.Home, link.Host), map[string]*kube.Client{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values([]string{link.Home, link.Host, link.AgentCluster}))) {
		c, err := in.Dialer.Dial(ctx, kube.AddressOf(in.Fleet.Cluster(name)))
		if err == nil {
			defer c.Close()
			err = in.claim(ctx, c, name)
		}
		if err == nil && (name == link.Home || name == link.Host) {
			account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: contract.LinkName(id), Labels: map[string]string{contract.LinkLabel: id}}}
			_, err = c.CoreV1().ServiceAccounts(contract.Namespace).Create(ctx, account, metav1.CreateOptions{FieldManager: fieldManager})
		}
		if client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("cluster %s: %w", name, err)
		}
		clients[name] = c
	}
	reach := func(_ context.Context, name string) (*kube.Client, error) { return clients[name], nil }
	return poll(ctx, func() (string, error) {
		_, err := links.Issue(ctx, clients[link.AgentCluster], link.Home, link.Host, reach)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return "a reconciler is writing the same Secret", nil
		}
		return "", err
	})
}
