// Package resume keeps an informer from resuming its watch in an etcd that has been restored.
//
// A restore takes revisions back, unless it was told to bump them. An API server accepts a watch from a
// version that it has yet to reach, and says nothing of what the restore undid, so the cache would be wrong
// for good. No comparison of versions shows this once the new ones have passed the old. But a restore
// needs every API server stopped, so it breaks every watch and its connection: that is what is looked for.
package resume

import (
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// ErrBroken asks for a list. It is no failure.
var ErrBroken = errors.New("the watch broke, and etcd may have been restored since")

// leeway is less than it takes to stop an API server, restore its etcd and start it again.
const leeway = 2 * time.Second

// Guard follows the requests that keep one cache. An API server that has merely
// restarted asks for a list anyway, so only a cut costs one more.
type Guard struct {
	// listed is true from a list until the next request.
	listed bool
	// conn carried the last request, if that was a watch. The server was asked to end it at ends.
	conn net.Conn
	ends time.Time
}

// Listed must follow each list that fills the cache.
func (g *Guard) Listed() { *g = Guard{listed: true} }

// Open makes one try at a watch, by calling open. With ErrBroken that has succeeded, and the caller must stop the watch.
func (g *Guard) Open(ctx context.Context, options metav1.ListOptions, open func(context.Context) error) error {
	var conn atomic.Pointer[net.Conn]
	err := open(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn.Store(&got.Conn) }}))
	switch {
	case apierrors.IsTooManyRequests(err):
		// A server that is busy is not helped by a list.
	case err != nil, conn.Load() == nil:
		*g = Guard{}
	case resumes(options) && !g.unbroken(*conn.Load()):
		return ErrBroken
	default:
		*g = Guard{conn: *conn.Load(), ends: time.Now().Add(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second)}
	}
	return err
}

// unbroken reports whether no restore can lie between the last request and a watch that has just started.
// A proxy may end a watch early, and a server may move its clients to new connections: either alone is no break.
func (g *Guard) unbroken(conn net.Conn) bool {
	return g.listed || g.conn == conn || time.Since(g.ends).Abs() < leeway
}

// resumes is true of a watch that brings only what has changed since a version.
func resumes(options metav1.ListOptions) bool {
	return !ptr.Deref(options.SendInitialEvents, false) && options.ResourceVersion != "" && options.ResourceVersion != "0"
}

// Safely puts a Guard on the source of one of client-go's informers.
func Safely(source *cache.ListWatch) *cache.ListWatch {
	var guard Guard
	return &cache.ListWatch{
		DisableChunking: source.DisableChunking,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if err == nil {
				guard.Listed()
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
			err = guard.Open(ctx, options, func(ctx context.Context) (err error) {
				events, err = source.WatchWithContext(ctx, options)
				return err
			})
			if errors.Is(err, ErrBroken) {
				events.Stop()
				return expired(), nil
			}
			return events, err
		},
	}
}

// expired is the watch with which an API server has a reflector list again, and log nothing.
func expired() watch.Interface {
	events := make(chan watch.Event, 1)
	events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired(ErrBroken.Error()).ErrStatus}
	close(events)
	return watch.NewProxyWatcher(events)
}
