package usage

import (
	"context"
	"encoding/json"
	"io"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes"
)

// Serve returns a relay's target that streams the sums, as JSON objects that hold the nodes
// whose sums have changed. It watches pods only while an agent reads.
func Serve(host kubernetes.Interface, linkID string) func(context.Context, string) (io.ReadWriteCloser, error) {
	return func(ctx context.Context, _ string) (io.ReadWriteCloser, error) {
		ctx, stop := context.WithCancel(ctx)
		reader, writer := io.Pipe()
		s := &stream{PipeReader: reader, Writer: io.Discard, stop: stop, done: make(chan struct{})}
		go func() {
			defer close(s.done)
			writer.CloseWithError(Follow(ctx, host, linkID, sender(writer)))
		}()
		return s, nil
	}
}

type stream struct {
	*io.PipeReader
	io.Writer
	stop context.CancelFunc
	done chan struct{}
}

func (s *stream) Close() error {
	s.stop()
	err := s.PipeReader.Close()
	<-s.done
	return err
}

func sender(w io.Writer) func(ByNode) error {
	var last ByNode
	return func(now ByNode) error {
		changes := ByNode{}
		for node, sums := range now {
			if !maps.EqualFunc(sums, last[node], resource.Quantity.Equal) {
				changes[node] = sums
			}
		}
		for node := range last {
			if now[node] == nil {
				changes[node] = nil
			}
		}
		if last != nil && len(changes) == 0 {
			return nil
		}
		last = now
		return json.NewEncoder(w).Encode(changes)
	}
}

// Receive publishes the sums from a stream that Serve writes, until that fails.
func Receive(r io.Reader, publish func(ByNode)) error {
	decoder, last := json.NewDecoder(r), ByNode{}
	for {
		var changes ByNode
		if err := decoder.Decode(&changes); err != nil {
			return err
		}
		last = maps.Clone(last)
		for node, sums := range changes {
			last[node] = sums
			if sums == nil {
				delete(last, node)
			}
		}
		publish(last)
	}
}
