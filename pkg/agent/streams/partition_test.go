package streams

import (
	"io"
	"testing"
	"testing/synctest"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/test/must"
)

func TestALostConnectionEndsOnlyWhenHomeIsBack(t *testing.T) {
	for name, end := range map[string]func(*kube.Connection, io.Closer){
		"home answers":      func(home *kube.Connection, _ io.Closer) { home.Health.Set(kube.Health{Up: true}) },
		"the client leaves": func(_ *kube.Connection, conn io.Closer) { _ = conn.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			home := &kube.Connection{}
			conn, ended := newHomeConn(t.Context(), home, deadConn()), make(chan error, 1)
			_, err := io.WriteString(conn, "a request")
			must.Succeed(t, err)
			go func() { _, err := conn.Read(make([]byte, 1)); ended <- err }()
			if synctest.Wait(); len(ended) > 0 {
				t.Fatalf("it ended with %v while home was out of reach", <-ended)
			}
			if end(home, conn); <-ended == nil {
				t.Errorf("once %s, it read without an error", name)
			}
		})
	}
}
