package link

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// NewRecorder returns a recorder of events at home, which works until ctx ends.
func (l *Link) NewRecorder(ctx context.Context) record.EventRecorder {
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: l.Home.Client.CoreV1().Events("")})
	return events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: contract.AgentName, Host: l.Host.Name})
}
