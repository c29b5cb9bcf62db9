package relay

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
)

// protocol opens what each end first says. An agent and a relay of different
// releases meet during an upgrade, so it changes only when they could not work together.
const protocol = "exclave-relay/1"

// greet says that this end speaks the protocol, with one detail about itself.
func greet(w io.Writer, detail string) error {
	_, err := fmt.Fprintf(w, "%s %s\n", protocol, detail)
	return err
}

// readGreeting returns the other end's detail. It reads nothing past the greeting.
func readGreeting(r io.Reader) (string, error) {
	const longest = 128
	line := make([]byte, longest)
	for n := range line {
		if _, err := io.ReadFull(r, line[n:n+1]); err != nil {
			return "", fmt.Errorf("reading the greeting: %w", err)
		}
		if line[n] != '\n' {
			continue
		}
		if detail, ok := strings.CutPrefix(string(line[:n]), protocol+" "); ok {
			return detail, nil
		}
		break
	}
	return "", errors.New("the other end does not speak " + protocol)
}

// exchangeGreetings is the agent's side. A relay's detail is its address.
func exchangeGreetings(carrier io.ReadWriter) (relayIP string, err error) {
	if err := greet(carrier, "agent"); err != nil {
		return "", fmt.Errorf("greeting the relay: %w", err)
	}
	if relayIP, err = readGreeting(carrier); err != nil {
		return "", err
	}
	if _, err := netip.ParseAddr(relayIP); err != nil {
		return "", fmt.Errorf("reading the relay's address: %w", err)
	}
	return relayIP, nil
}
