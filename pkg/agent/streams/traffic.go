package streams

import (
	"io"
	"sync/atomic"
)

// Traffic counts the bytes of the streams to one relay's pods, their framing and pings included.
type Traffic struct{ Sent, Received atomic.Int64 }

type countedCarrier struct {
	io.ReadWriteCloser
	traffic *Traffic
}

func (c countedCarrier) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	c.traffic.Received.Add(int64(n))
	return n, err
}

func (c countedCarrier) Write(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Write(p)
	c.traffic.Sent.Add(int64(n))
	return n, err
}
