package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// listenAnswer is a relay's answer to a list of routes.
type listenAnswer struct {
	Ports []int32 `json:"ports"`
	Error string  `json:"error,omitempty"`
}

// answerListen is the relay's side of Listen.
func (p *Ports) answerListen(context.Context, string) (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	p.tasks.Go(func() {
		defer ours.Close()
		var routes []Route
		var answer listenAnswer
		err := json.NewDecoder(io.LimitReader(ours, maxRoutes*maxText)).Decode(&routes)
		if err == nil {
			answer.Ports, err = p.Open(routes)
		}
		if err != nil {
			answer.Error = err.Error()
		}
		_ = json.NewEncoder(ours).Encode(answer)
	})
	return theirs, nil
}

// Listen has one of the relay's pods open a port for each route.
func (c *Client) Listen(ctx context.Context, pod Pod, routes []Route) ([]int32, error) {
	up, _ := c.relays.list()
	at := slices.IndexFunc(up, func(stream *attachment) bool { return stream.relay == pod })
	if at < 0 {
		return nil, ErrDetached
	}
	conn, err := up[at].open(contract.TargetListen, "")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request, _ := json.Marshal(routes) // Strings and numbers always encode.
	var answer listenAnswer
	if _, err = conn.Write(request); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxRoutes*maxText)).Decode(&answer)
	}
	if err == nil && len(answer.Ports) != len(routes) {
		err = errors.New(answer.Error)
	}
	if err != nil {
		return nil, fmt.Errorf("opening ports in %s: %w", pod.Name, err)
	}
	return answer.Ports, nil
}
