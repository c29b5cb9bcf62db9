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
	// expiresSoon is less than is ever left of what is renewed as it should be.
	expiresSoon = time.Hour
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
}

func linkOf(f *status.Fleet, of *status.Link, now time.Time) *link {
	l := &link{Link: of, Condition: linkCondition(of, f.Cluster(of.Home)), Fullest: fullest(of.Resources), Expiries: expiriesOf(of.Expires, now)}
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
	case home != nil && home.Loading:
		return loading()
	case home != nil && isStale(home) && !l.Ready:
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
	for _, e := range []expiry{
		{What: "home credential", At: expires.HomeCredential},
		{What: "host credential", At: expires.HostCredential},
		{What: "kubelet certificate", At: expires.Certificate},
	} {
		switch {
		case e.At.IsZero():
			continue
		case !e.At.After(now):
			e.Condition = condition{failed, "Expired"}
		case e.At.Sub(now) < expiresSoon:
			e.Condition = condition{warning, "Expiring"}
		default:
			e.Condition = condition{ready, "Valid"}
		}
		expiries = append(expiries, e)
	}
	return expiries
}
