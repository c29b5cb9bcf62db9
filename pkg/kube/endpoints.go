package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/pkg/kube/stagger"
)

// FirstToAnswer tries several ways to one cluster in turn. A server that has lost
// its etcd still answers, so one that is not ready is taken only if none is.
func FirstToAnswer(ctx context.Context, configs []*rest.Config) (*Client, error) {
	const headStart, patience = time.Second, 4 * time.Second
	clients := make([]*Client, len(configs))
	winner, errs := stagger.First(ctx, len(configs), headStart, func(ctx context.Context, i int) (err error) {
		if clients[i], err = New(configs[i]); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return clients[i].Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if winner < 0 {
		winner = slices.IndexFunc(errs, func(err error) bool { return apierrors.IsInternalError(err) || apierrors.IsForbidden(err) })
	}
	for i, client := range clients {
		if client != nil && i != winner {
			client.Close()
		}
	}
	switch {
	case winner >= 0:
		return clients[winner], nil
	case len(errs) == 0:
		return nil, errors.New("it has no endpoints")
	}
	if i := slices.IndexFunc(errs, apierrors.IsUnauthorized); i >= 0 {
		return nil, fmt.Errorf("it rejects the credentials: %w", errs[i])
	}
	return nil, fmt.Errorf("no endpoint answers: %w", errs[len(errs)-1])
}
