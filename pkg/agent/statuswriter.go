package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/agent/report"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/watched"
)

const (
	// A change of figures alone is written at once figuresBurst times, and then once in each figuresInterval.
	figuresBurst    = 4
	figuresInterval = 5 * time.Second
	// recheckInterval is how often a status that has not changed is read, in case it was deleted.
	recheckInterval = time.Minute
	// storedNamespaces is how many namespaces' figures a stored status lists.
	storedNamespaces = 200
)

// statusWriter keeps a link's status ConfigMap in one cluster.
type statusWriter struct {
	link   *link.Link
	client kubernetes.Interface
	// healthOnly leaves out what only a home's readers use.
	healthOnly bool
}

func (w statusWriter) run(ctx context.Context, latest *watched.Value[*observation]) {
	pace := newPacer()
	_ = latest.Each(ctx, func(_ context.Context, seen *observation) error {
		if seen == nil {
			return nil
		}
		next := *seen
		if w.healthOnly {
			next.state, next.usage, next.expires = "", nil, contract.Expiry{}
		}
		if !pace.due(next, time.Now()) {
			return nil
		}
		// The next observation must not cut a write short.
		attempt, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		if err := w.write(attempt, next); err == nil {
			pace.wrote(next, time.Now())
		} else if ctx.Err() == nil && w.link.Home.Up() {
			w.link.Log.Error("cannot write the link's status", "error", err)
		}
		return nil
	})
}

// pacer keeps a burst of pods from becoming a burst of writes. It never holds back a change of health.
type pacer struct {
	last    observation
	checked time.Time
	figures *rate.Limiter
}

func newPacer() *pacer {
	return &pacer{figures: rate.NewLimiter(rate.Every(figuresInterval), figuresBurst)}
}

func (p *pacer) due(next observation, now time.Time) bool {
	return !p.last.sameHealth(next) || now.Sub(p.checked) >= recheckInterval || !p.last.sameFigures(next) && p.figures.TokensAt(now) >= 1
}

func (p *pacer) wrote(next observation, now time.Time) {
	if p.last.sameHealth(next) && !p.last.sameFigures(next) {
		p.figures.AllowN(now, 1)
	}
	p.last, p.checked = next, now
}

func (o observation) sameHealth(other observation) bool {
	return o.problem == other.problem && o.warning == other.warning && o.state == other.state && o.partial == other.partial && slices.Equal(o.busy, other.busy)
}

func (o observation) sameFigures(other observation) bool {
	return o.usage == other.usage && o.expires == other.expires
}

func (w statusWriter) write(ctx context.Context, next observation) error {
	configMaps := w.client.CoreV1().ConfigMaps(contract.Namespace)
	name := contract.LinkStatusName(w.link.ID)
	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		stored = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{contract.LinkLabel: w.link.ID}}}
	} else if err != nil {
		return err
	}
	data, err := next.merge(stored.Data, time.Now())
	if err != nil || maps.Equal(data, stored.Data) {
		return err
	}
	stored.Data = data
	if missing {
		_, err = configMaps.Create(ctx, stored, metav1.CreateOptions{})
	} else {
		_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
	}
	return err
}

// merge returns a status ConfigMap's data with an observation in it. What was not seen stays as it was.
func (o observation) merge(stored map[string]string, now time.Time) (map[string]string, error) {
	var last contract.LinkStatus
	_ = json.Unmarshal([]byte(stored[contract.LinkStatusKey]), &last) // The first report has none to follow.
	status := o.status()
	status.Since, status.Usage = last.Since, cmp.Or(o.usage, last.Usage)
	if status.Ready != last.Ready || last.Since.IsZero() {
		status.Since = now.UTC().Truncate(time.Second)
	}
	if o.partial {
		status.Busy = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.Busy, o.busy))))
	}
	data := map[string]string{}
	if state := cmp.Or(o.state, stored[contract.StateKey]); state != "" {
		data[contract.StateKey] = state
	}
	// Figures give way to the rest, which removing a link depends on. A ConfigMap has the same limit as a Secret.
	for _, usage := range []*contract.LinkUsage{report.Abridged(status.Usage, storedNamespaces), report.Abridged(status.Usage, 0), nil} {
		status.Usage = usage
		encoded, err := json.Marshal(status)
		if err != nil {
			return nil, err
		}
		data[contract.LinkStatusKey] = string(encoded)
		if len(encoded)+len(data[contract.StateKey]) <= corev1.MaxSecretSize {
			break
		}
	}
	return data, nil
}
