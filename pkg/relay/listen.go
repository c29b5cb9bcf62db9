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
	// UDP is false from a relay of an earlier release, which opens a TCP port for any route.
	UDP bool `json:"udp,omitempty"`
}

// answerListen is the relay's side of Listen.
func (p *Ports) answerListen(context.Context, string) (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	p.tasks.Go(func() {
		defer ours.Close()
		var routes []Route
		answer := listenAnswer{UDP: true}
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
	answer, err := up[at].listen(ctx, routes)
	switch {
	case err != nil:
	case len(answer.Ports) != len(routes):
		err = errors.New(answer.Error)
	case !answer.UDP && slices.ContainsFunc(routes, func(route Route) bool { return route.UDP }):
		err = errors.New("it is of a release that carries no UDP")
	}
	if err != nil {
		return nil, fmt.Errorf("opening ports in %s: %w", pod.Name, err)
	}
	return answer.Ports, nil
}

// CarriesUDP reports whether every pod that is attached does. During an upgrade, some may not.
func (c *Client) CarriesUDP(ctx context.Context) (bool, error) {
	up, _ := c.relays.list()
	for _, stream := range up {
		if stream.carriesUDP.Load() == nil {
			answer, err := stream.listen(ctx, nil)
			if err != nil {
				return false, fmt.Errorf("asking %s what it carries: %w", stream.relay.Name, err)
			}
			stream.carriesUDP.Store(&answer.UDP)
		}
		if !*stream.carriesUDP.Load() {
			return false, nil
		}
	}
	return true, nil
}

func (a *attachment) listen(ctx context.Context, routes []Route) (answer listenAnswer, err error) {
	conn, err := a.open(ctx, contract.TargetListen, "")
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// A nil slice would be "null", after which a decoder waits for more.
	request, _ := json.Marshal(append([]Route{}, routes...)) // Strings and numbers always encode.
	if _, err = conn.Write(request); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxRoutes*maxText)).Decode(&answer)
	}
	return answer, err
}
