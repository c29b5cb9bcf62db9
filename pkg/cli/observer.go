package cli

import (
	"context"
	"log/slog"

	"github.com/exclave-dev/exclave/pkg/deliver/apply"
	"github.com/exclave-dev/exclave/pkg/deliver/notify"
	"github.com/exclave-dev/exclave/pkg/status/metrics"
)

// reconcileObserver sends what happens to the log, the metrics and Flux.
type reconcileObserver struct {
	log     *slog.Logger
	metrics *metrics.Collector
	flux    *notify.Notifier
}

func (*reconcileObserver) Progress(string, string) {}

func (o *reconcileObserver) Event(event notify.Event) {
	level := slog.LevelInfo
	if event.Failure {
		level = slog.LevelError
	}
	var attributes []slog.Attr
	if event.Cluster != "" {
		attributes = append(attributes, slog.String("cluster", event.Cluster))
	}
	if event.App != "" {
		attributes = append(attributes, slog.String("app", event.App))
	}
	attributes = append(attributes, slog.String("reason", event.Reason))
	o.log.LogAttrs(context.Background(), level, event.Message, attributes...)
	if o.flux != nil {
		o.flux.Send(event)
	}
}

func (o *reconcileObserver) Changed(cluster string, changes []apply.Change) {
	o.metrics.Count(cluster, changes)
	for _, change := range changes {
		level := slog.LevelDebug
		if change.Action == apply.Deleted {
			level = slog.LevelInfo
		}
		attributes := []slog.Attr{slog.String("cluster", cluster), slog.String("object", change.String())}
		if change.App != "" {
			attributes = append(attributes, slog.String("app", change.App))
		}
		o.log.LogAttrs(context.Background(), level, string(change.Action), attributes...)
	}
	var sum changeCounts
	if sum.add(changes...); sum.Created+sum.Updated > 0 {
		o.log.Info(sum.String(), "cluster", cluster)
	}
}
