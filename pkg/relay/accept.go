package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

// acceptAll serves each connection, and closes it afterwards or when ctx ends.
// Closing the listener leaves open connections alone.
// Past maxConnections, callers wait in the listener's backlog.
func acceptAll(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			if errors.Is(err, net.ErrClosed) {
				tasks.Wait()
				return nil
			}
			return fmt.Errorf("accepting on %s: %w", listener.Addr(), err)
		}
		tasks.Go(func() {
			defer func() { <-slots }()
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			serve(ctx, conn)
		})
	}
}
