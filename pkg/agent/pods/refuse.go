package pods

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
)

// refuse shows why a pod stays out of the host, and returns when to try again.
func (c *Controller) refuse(ctx context.Context, in Input, refusal *link.Refusal) (time.Duration, error) {
	// A ReplicaSet has no backoff: failing its pods at once would make new ones without end.
	const replacementPause = 30 * time.Second
	if in.onTrial() {
		return c.refuseTrial(ctx, in, refusal)
	}
	home := in.Home
	age := time.Since(home.CreationTimestamp.Time)
	// Until the node is cordoned, the Job's next pod could land on it again.
	closed := refusal.Reason == "HostClosed" && in.Node != nil && remadeElsewhere(in) && !replaceable(home)
	short := refusal.Reason == "NoNodeFits" || refusal.Reason == "OverQuota"
	if closed && (in.Node.Spec.Unschedulable || age >= replacementPause) || short && age >= waitForRoom(in, false) && c.betterOffElsewhere(in) {
		return 0, c.placeAgain(ctx, in, nil, fmt.Sprintf("%s does not take it (%s)", c.Config.Host.Name, refusal.Reason))
	}
	status := refusedStatus(home, refusal, now())
	if refusal.Final && !closed && (!replaceable(home) || age >= replacementPause) {
		status = failedStatus(status, refusal.Reason, refusal.Message, now())
	}
	news := home.Status.Message != refusal.Message
	if _, err := c.writeStatus(ctx, home, status); err != nil {
		return 0, err
	}
	if news {
		c.Recorder.Event(home, corev1.EventTypeWarning, refusal.Reason, refusal.Message)
	}
	if refusal.Reason == "OverQuota" { // Trying again costs no request.
		return time.Second, nil
	}
	return min(max(age/4, time.Second), 30*time.Second), nil
}

func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
