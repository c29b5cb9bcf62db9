package page

import (
	"cmp"
	"fmt"
	"time"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
)

const (
	// These are as in the alert rules, which pass over what is short-lived for as long as it is renewed each day.
	credentialWarning  = 30 * 24 * time.Hour
	certificateWarning = 7 * 24 * time.Hour
	renewedWithin      = (24 + 6) * time.Hour
	// lastWarning is less than is ever left of what is renewed as it should be.
	lastWarning = time.Hour
	// stuckAfter keeps the pods of an ordinary burst out of the fleet's problems.
	stuckAfter = 10 * time.Second
)

// link is a link, with how it stands.
type link struct {
	*status.Link
	Condition condition
	Pods      contract.PodCounts
	// Fullest is its use of the resource of which least is left, or nil.
	Fullest  *gauge
	Expiries []expiry
	// stuck is a pod that waits for somebody to change something, or nil.
	stuck *contract.PodReport
	// homeIsStale is true when the home's own problem says why nothing is known of it.
	homeIsStale bool
}

func linkOf(f *status.Fleet, of *status.Link, now time.Time) *link {
	home := f.Cluster(of.Home)
	l := &link{Link: of, Condition: linkCondition(of, home), Fullest: fullest(of.Resources), homeIsStale: home != nil && isStale(home)}
	l.Expiries = expiriesOf(of.Expires, now)
	if l.health() == unknown {
		// They may have been renewed since the home was last read.
		for i := range l.Expiries {
			l.Expiries[i].Condition = l.Condition
		}
	}
	if of.Usage == nil {
		return l
	}
	l.Pods = of.Usage.Pods
	for i, pod := range of.Usage.Waiting {
		if pod.Advice != "" && of.Ready && now.Sub(pod.Since) > stuckAfter && l.stuck == nil {
			l.stuck = &of.Usage.Waiting[i]
		}
	}
	return l
}

// linkCondition takes a nil home for one that was not chosen.
func linkCondition(l *status.Link, home *status.Cluster) condition {
	switch {
	case l.Loading, home != nil && home.Loading:
		return loading()
	case l.Unread, home != nil && isStale(home) && !l.Ready:
		return condition{unknown, "Unknown"}
	case l.State == fleet.Lost:
		return condition{failed, string(l.State)}
	case !l.Ready:
		return condition{failed, "Down"}
	case l.State == fleet.Draining:
		return condition{moving, string(l.State)}
	case l.State == fleet.Cordoned:
		return condition{paused, string(l.State)}
	case l.ReadyNodes < l.Nodes:
		return condition{warning, "Degraded"}
	}
	return condition{ready, "Ready"}
}

func (l *link) Name() string     { return l.Home + " → " + l.Host }
func (l *link) Href() string     { return linkHref(l.Home, l.Host) }
func (l *link) HomeHref() string { return clusterHref(l.Home) }
func (l *link) HostHref() string { return clusterHref(l.Host) }

// Waiting counts the pods that it could take too.
func (l *link) Waiting() int { return l.Pods.Waiting + l.Pods.Unplaced }

func (l *link) health() tone { return l.Condition.Tone }

// tone is its health, or a warning if a pod is stuck.
func (l *link) tone() tone {
	if l.stuck != nil {
		return min(l.health(), warning)
	}
	return l.health()
}

// Why says in a sentence why it is not simply Ready.
func (l *link) Why() string {
	switch {
	case l.Message != "":
		return l.Message
	case l.State == fleet.Draining:
		return "its pods are being moved away"
	case l.State == fleet.Cordoned:
		return "it takes no new pods"
	case l.ReadyNodes < l.Nodes:
		return fmt.Sprintf("%d of %d virtual nodes are Ready", l.ReadyNodes, l.Nodes)
	}
	return ""
}

// Remark is Why, or else the commonest reason for which its pods wait.
func (l *link) Remark() string {
	var reason string
	if len(l.Pods.Reasons) > 0 {
		reason = "pods wait: " + l.Pods.Reasons[0].Reason
	}
	return cmp.Or(l.Why(), reason)
}

// expiry is when something that a link authenticates with runs out.
type expiry struct {
	What      string
	At        time.Time
	Condition condition
}

func (e expiry) Title() string { return capitalized(e.What) }

func expiriesOf(expires contract.Expiry, now time.Time) (expiries []expiry) {
	add := func(what string, issued, at time.Time, warnFor time.Duration) {
		e := expiry{what, at, condition{ready, "Valid"}}
		switch left := at.Sub(now); {
		case at.IsZero():
			return
		case left <= 0:
			e.Condition = condition{failed, "Expired"}
		case left < lastWarning, left < warnFor && now.Sub(issued) > renewedWithin:
			e.Condition = condition{warning, "Expiring"}
		}
		expiries = append(expiries, e)
	}
	add("home credential", expires.HomeCredentialIssued, expires.HomeCredential, credentialWarning)
	add("host credential", expires.HostCredentialIssued, expires.HostCredential, credentialWarning)
	add("kubelet certificate", expires.CertificateIssued, expires.Certificate, certificateWarning)
	return expiries
}
