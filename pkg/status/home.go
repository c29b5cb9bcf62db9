package status

import (
	"errors"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/links"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// home is a home's view of its links, if that has been read, and why it cannot be now.
type home struct {
	links.Home
	read bool
	err  error
	// lastSeen is the age of a view that has outlasted its home's answers.
	lastSeen time.Time
}

func (h *home) lose(err error, heard time.Time) {
	if h.err == nil {
		h.lastSeen = heard
	}
	h.err = err
}

func (h home) link(f *fleet.Fleet, link fleet.Link) Link {
	l := UnreadLink(f, link, "its home pulls for itself; name it with --cluster")
	if h.read {
		stored, nodes := h.Objects(contract.LinkID(link.Home, link.Host))
		l = LinkOf(f, link, stored, nodes)
	}
	if h.err != nil {
		l.Ready, l.Message, l.Since, l.AsOf = false, "its home cannot be read: "+h.err.Error(), h.lastSeen, h.lastSeen
	}
	l.Unread, l.Loading = !h.read || h.err != nil, errors.Is(h.err, errNotAnswered)
	return l
}
