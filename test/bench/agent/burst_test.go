package agent_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

var burstPods = flag.Int("burst", 1000, "the pods in a burst; the large one has ten times as many")

// rates are in pods a second: until the last is in the host, and until the last write for them.
type rates struct {
	arriving, recorded float64
	// cpu is the milliseconds that all processes spent on each pod. Other work on the machine changes it less than the rates.
	cpu float64
}

// BenchmarkAgentBurst times pods from their creation at home.
func BenchmarkAgentBurst(b *testing.B) {
	n := *burstPods
	beside := func(b *testing.B, w *bench, namespace string) rates {
		plainRate, plainCPU := w.plainBurst(b, namespace == homeAccess, n)
		got := w.burst(b, namespace, n)
		b.ReportMetric(plainRate, "plain-pods/s")
		b.ReportMetric(got.arriving/plainRate, "arriving/plain")
		b.ReportMetric(got.recorded/plainRate, "recorded/plain")
		b.ReportMetric(plainCPU/got.cpu, "plain-CPU/CPU")
		return got
	}
	var usual rates
	b.Run("None", func(b *testing.B) { beside(b, start(b), noAccess) })
	b.Run("Home", func(b *testing.B) { usual = beside(b, start(b), homeAccess) })
	// Pods that run at home or in another host are those that a token must not be granted for.
	b.Run("HomeAmongOthers", func(b *testing.B) {
		w := start(b)
		each(b, "other-", n, func(name string) error {
			_, err := create(b.Context(), w.home, homeAccess, name, "elsewhere")
			return err
		})
		beside(b, w, homeAccess)
	})
	b.Run("HomeTenTimes", func(b *testing.B) {
		w := start(b)
		idle := w.mebibytes(b, "VmRSS")
		if got := w.burst(b, homeAccess, 10*n); usual.arriving > 0 {
			b.ReportMetric(got.arriving/usual.arriving, "arriving/usual")
			b.ReportMetric(got.recorded/usual.recorded, "recorded/usual")
		}
		w.runAll(b, 10*n)
		peak := w.mebibytes(b, "VmHWM")
		b.ReportMetric(idle, "idle-MiB")
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric((peak-idle)*(1<<20)/1000/float64(10*n), "KB/pod")
	})
}

func (w *bench) burst(b *testing.B, namespace string, n int) rates {
	done := awaitEach(b, w.host, namespace, n, func(*corev1.Pod) bool { return true }, func(pod *corev1.Pod) bool { return len(pod.Finalizers) == 0 })
	arrived, recorded := done[0], done[1]
	began, used := time.Now(), w.meter(b)
	each(b, "pod-", n, func(name string) error {
		_, err := create(b.Context(), w.home, namespace, name, "exclave-host")
		return err
	})
	got := rates{arriving: float64(n) / w.when(b, arrived, n).Sub(began).Seconds(), recorded: float64(n) / w.when(b, recorded, n).Sub(began).Seconds()}
	got.cpu = reportCPU(b, "", used(), n)
	requests := w.requests(b, began)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(got.arriving, "arriving-pods/s")
	b.ReportMetric(got.recorded, "recorded-pods/s")
	b.ReportMetric(float64(len(requests))/float64(n), "requests/pod")
	b.ReportMetric(float64(len(requests.Where(func(q lab.Request) bool { return strings.HasPrefix(q.Name, "exclave-voucher-") }))), "vouchers")
	b.ReportMetric(float64(len(requests.Where(func(q lab.Request) bool { return q.Code >= 400 }))), "refused")
	return got
}

// when gives up on an agent that manages fewer than ten pods a second.
func (w *bench) when(b *testing.B, done <-chan time.Time, n int) (at time.Time) {
	select {
	case at = <-done:
	case <-time.After(20*time.Second + time.Duration(n)*time.Second/10):
		b.Fatalf("the pods did not get there:\n%s", w.agent.Tail(20))
	}
	return at
}

// requests leaves out the heartbeats.
func (w *bench) requests(b *testing.B, since time.Time) lab.Requests {
	return append(w.home.Audit(b, since), w.host.Audit(b, since)...).Where(func(q lab.Request) bool {
		return q.Resource != "" && q.Resource != "leases" && q.Resource != "nodes"
	})
}

// runAll binds the host's pods, waits until home shows them Ready, and then watches the agent rest.
func (w *bench) runAll(b *testing.B, n int) {
	ready := await(b, w.home, homeAccess, n, func(pod *corev1.Pod) bool { return Ready(pod) == nil })
	each(b, "pod-", n, func(name string) error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Kind: "Node", Name: "node"}}
		return w.host.Clientset.CoreV1().Pods(homeAccess).Bind(b.Context(), binding, metav1.CreateOptions{})
	})
	w.when(b, ready, n)
	// Rest begins when the link's status has caught up with the last pod.
	Await(b, w.home, contract.Namespace, contract.LinkStatusName("home-to-host"), func(status *corev1.ConfigMap) error {
		report := status.Data[contract.LinkStatusKey]
		return Want(strings.Contains(report, fmt.Sprintf(`"running":%d,`, n)), "it says %s", report)
	})
	since := time.Now()
	time.Sleep(5 * time.Second)
	b.ReportMetric(float64(len(w.requests(b, since).Writes())), "writes-at-rest")
}

func (w *bench) plainBurst(b *testing.B, token bool, n int) (rate, cpu float64) {
	used := w.meter(b)
	done, began := await(b, w.host, plain, n, func(pod *corev1.Pod) bool { return pod.Labels["recorded"] != "" }), time.Now()
	each(b, "pod-", n, func(name string) error { return w.sameWrites(b.Context(), name, token) })
	rate = float64(n) / w.when(b, done, n).Sub(began).Seconds()
	return rate, reportCPU(b, "plain-", used(), n)
}

// sameWrites does for one pod what a user and the agent do, as an administrator, whom no policy's validations check.
func (w *bench) sameWrites(ctx context.Context, name string, token bool) error {
	home, err := create(ctx, w.home, plain, name, "elsewhere")
	if err != nil {
		return err
	}
	if token {
		answer, err := w.home.Clientset.CoreV1().ServiceAccounts(plain).CreateToken(ctx, "default", &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: name, UID: home.UID}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"token": answer.Status.Token}}
		if _, err := w.host.Clientset.CoreV1().Secrets(plain).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if _, err := create(ctx, w.host, plain, name, ""); err != nil {
		return err
	}
	home.Status.Conditions = []corev1.PodCondition{{Type: "example.com/Made", Status: corev1.ConditionTrue}}
	if _, err := w.home.Clientset.CoreV1().Pods(plain).UpdateStatus(ctx, home, metav1.UpdateOptions{}); err != nil {
		return err
	}
	_, err = w.host.Clientset.CoreV1().Pods(plain).Patch(ctx, name, types.StrategicMergePatchType, []byte(`{"metadata":{"labels":{"recorded":"yes"}}}`), metav1.PatchOptions{})
	return err
}
