package relay

import (
	"context"
	"errors"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// Patience is how long a tunnel may be down before its endpoints are withdrawn.
const Patience = 5 * time.Second

// withdrawWhileDetached takes this pod out of its cluster's Services when no agent
// is attached. An agent beyond a cut cannot, and they would lose a share of their calls.
func (s *Services) withdrawWhileDetached(ctx context.Context, agents *attachments, log *slog.Logger) {
	for withdrawn := false; ctx.Err() == nil; {
		up, changed := agents.list()
		var due <-chan time.Time
		if len(up) == 0 && !withdrawn {
			due = time.After(Patience)
		}
		select {
		case <-ctx.Done():
		case <-changed:
			withdrawn = false
		case <-due:
			err := s.withdraw(ctx)
			if withdrawn = err == nil; !withdrawn {
				log.Warn("cannot withdraw this relay's endpoints", "error", err)
			}
		}
	}
}

func (s *Services) withdraw(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	in := s.cluster.DiscoveryV1().EndpointSlices
	own, err := in("").List(ctx, metav1.ListOptions{LabelSelector: contract.LinkLabel + "=" + s.link + "," + contract.RelayLabel + "=" + s.pod})
	if err != nil {
		return err
	}
	var errs []error
	for _, slice := range own.Items {
		errs = append(errs, in(slice.Namespace).Delete(ctx, slice.Name, *metav1.NewRVDeletionPrecondition(slice.ResourceVersion)))
	}
	return errors.Join(errs...)
}
