package link

import (
	"maps"
	"slices"
	"sync"
)

// Severity says what a finding means for its link.
type Severity int

const (
	// Warning shows in the status of a link that is Ready.
	Warning Severity = iota
	// Fault makes the link not Ready. Its nodes still take pods.
	Fault
)

// Finding is something wrong with a link. Without a message it says that nothing is.
type Finding struct {
	Severity Severity
	Message  string
}

// Findings holds what each part of the agent last found, for the link's status. Its zero value is empty.
type Findings struct {
	mu      sync.Mutex
	byTopic map[string]Finding
}

// Set replaces the last finding on a topic.
func (f *Findings) Set(topic string, finding Finding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byTopic == nil {
		f.byTopic = map[string]Finding{}
	}
	f.byTopic[topic] = finding
}

// Messages lists the findings of one severity, in a fixed order.
func (f *Findings) Messages(severity Severity) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var messages []string
	for _, topic := range slices.Sorted(maps.Keys(f.byTopic)) {
		if finding := f.byTopic[topic]; finding.Severity == severity && finding.Message != "" {
			messages = append(messages, finding.Message)
		}
	}
	return messages
}

// RelayHealth says whether one of a link's relays can serve its pods.
type RelayHealth struct {
	// Known is false while a new leader has yet to find out.
	Known   bool
	Problem string
	// Asleep is true from when an elastic host's relay is scaled to zero until it is next judged. That is no problem.
	Asleep bool
}

// Relays sums up the health of the link's relays.
func (l *Link) Relays() RelayHealth {
	host, _ := l.HostRelay.Get()
	home, _ := l.HomeRelay.Get()
	if host.Problem != "" || home.Known && home.Problem == "" {
		return host
	}
	return home
}
