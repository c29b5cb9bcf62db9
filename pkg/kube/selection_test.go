package kube

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

func addedEvent(i, size int) string {
	return fmt.Sprintf(`{"type":"ADDED","object":{"apiVersion":"v1","kind":"Secret","metadata":{"generation":%d},"data":{"a":%q}}}`, i, strings.Repeat("x", size))
}

func TestEventsSurviveAnyFraming(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		const events = 10
		for i := range events {
			text += addedEvent(i, random.IntN(1500)) + []string{"\n", "", "\r\n", strings.Repeat(" ", 20)}[random.IntN(4)]
		}
		var frames []io.Reader
		for text != "" {
			n := min(1+random.IntN(1<<random.IntN(13)), len(text))
			frames, text = append(frames, strings.NewReader(text[:n])), text[n:]
		}
		d := eventStream{body: io.NopCloser(io.MultiReader(frames...))}
		for i := range int64(events) {
			kind, object, err := d.next()
			if err != nil || kind != watch.Added || object.GetGeneration() != i {
				t.Fatalf("seed %d, event %d: got %s, %v, %v", seed, i, kind, object, err)
			}
		}
		if _, _, err := d.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("seed %d: it ended with %v", seed, err)
		}
	}
}

func TestAnIdleWatchHoldsNoBuffer(t *testing.T) {
	d := eventStream{body: io.NopCloser(strings.NewReader(addedEvent(0, 1<<20) + "\n"))}
	if _, _, err := d.next(); err != nil || d.decoder != nil {
		t.Errorf("got %v, and a decoder: %t", err, d.decoder != nil)
	}
}
