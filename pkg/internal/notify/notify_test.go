package notify

import (
	"fmt"
	"log/slog"
	"testing"
)

func TestAFullQueueLosesItsOldestAndNeverWaits(t *testing.T) {
	notifier, err := New("http://127.0.0.1/", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for i := range queueLength + 3 {
		notifier.Send(Event{Message: fmt.Sprint(i)})
	}
	if oldest := <-notifier.queue; oldest.Message != "3" || notifier.Dropped() != 3 {
		t.Errorf("the oldest is %q, after %d were dropped", oldest.Message, notifier.Dropped())
	}
}

func TestAnAddressMustBeAURL(t *testing.T) {
	if _, err := New("notification-controller:80", slog.New(slog.DiscardHandler)); err == nil {
		t.Error("it was accepted")
	}
}
