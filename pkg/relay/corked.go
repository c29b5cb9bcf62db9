package relay

import (
	"io"
	"net"
	"sync"
)

// corked gathers the three writes that SPDY makes for a frame into one TLS record.
type corked struct {
	// SPDY asks for a net.Conn, and only reads, writes and closes it.
	net.Conn
	conn io.ReadWriteCloser

	mu        sync.Mutex
	gathering bool
	gathered  []byte
}

func (c *corked) Read(p []byte) (int, error) { return c.conn.Read(p) }
func (c *corked) Close() error               { return c.conn.Close() }

func (c *corked) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.gathering {
		return c.conn.Write(p)
	}
	c.gathered = append(c.gathered, p...)
	return len(p), nil
}

func (c *corked) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathering = true
}

func (c *corked) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.conn.Write(c.gathered)
	c.gathering, c.gathered = false, c.gathered[:0]
	return err
}
