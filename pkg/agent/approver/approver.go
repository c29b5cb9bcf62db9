// Package approver approves the certificates of links' kubelet ports at home.
//
// A link may ask for a certificate and not approve one, or it could have any name
// signed. Whoever approves checks that a request names only that link's own port.
package approver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// Outcome is what became of one pending request.
type Outcome struct {
	Request string
	// Err says why it is still pending. None is denied: a person may know better.
	Err error
}

// Run approves requests as they come, until ctx ends.
func Run(ctx context.Context, home *kube.Client, log *slog.Logger) {
	// A pod's address can reach its status after its first request, so what is left pending is looked at again.
	backoff := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Cap: 30 * time.Second, Steps: math.MaxInt}
	changed := make(chan struct{}, 1)
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() {
		requests := kube.Selection{Resource: certificatesv1.SchemeGroupVersion.WithResource("certificatesigningrequests"), Labels: contract.LinkLabel}
		home.Follow(ctx, requests, kube.NewMirror(func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}), func(err error) { log.Warn("cannot watch CertificateSigningRequests", "error", err) })
	})
	var again <-chan time.Time
	for delay := backoff.DelayFunc(); ; {
		isRetry := false
		select {
		case <-ctx.Done():
			return
		case <-changed:
			delay = backoff.DelayFunc()
		case <-again:
			isRetry = true
		}
		outcomes, err := approveAll(ctx, home, contract.LinkLabel)
		if err != nil {
			log.Warn("cannot list CertificateSigningRequests", "error", err)
		}
		for _, outcome := range outcomes {
			if outcome.Err == nil {
				log.Info("approved", "request", outcome.Request)
			} else if !isRetry {
				log.Warn("not approved", "request", outcome.Request, "reason", outcome.Err)
			}
		}
		again = nil
		if err != nil || slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Err != nil }) {
			again = time.After(delay())
		}
	}
}

// ForLink looks once at one link's pending requests.
func ForLink(ctx context.Context, home kubernetes.Interface, linkID string) ([]Outcome, error) {
	return approveAll(ctx, home, contract.LinkLabel+"="+linkID)
}

func approveAll(ctx context.Context, home kubernetes.Interface, selector string) ([]Outcome, error) {
	requests, err := home.CertificatesV1().CertificateSigningRequests().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var outcomes []Outcome
	allowances := map[string]func() (allowance, error){}
	for _, request := range requests.Items {
		if len(request.Status.Conditions) > 0 {
			continue
		}
		id := request.Labels[contract.LinkLabel]
		if allowances[id] == nil {
			allowances[id] = sync.OnceValues(func() (allowance, error) { return readAllowance(ctx, home, id) })
		}
		allowed, err := allowances[id]()
		if err == nil {
			err = allowed.check(request.Spec)
		}
		if err == nil {
			err = Approve(ctx, home, &request)
		} else if errors.Is(err, errAPIServer) {
			err = errors.Join(err, explain(ctx, home, &request, err.Error()))
		}
		outcomes = append(outcomes, Outcome{request.Name, err})
	}
	return outcomes, nil
}

// explain notes on a request why it stays pending, which its agent puts in the link's status.
func explain(ctx context.Context, home kubernetes.Interface, request *certificatesv1.CertificateSigningRequest, why string) error {
	if request.Annotations[contract.NotApprovedAnnotation] == why {
		return nil
	}
	request = request.DeepCopy()
	metav1.SetMetaDataAnnotation(&request.ObjectMeta, contract.NotApprovedAnnotation, why)
	_, err := home.CertificatesV1().CertificateSigningRequests().Update(ctx, request, metav1.UpdateOptions{})
	return client.IgnoreNotFound(err)
}

// Approve approves that very request, with no check.
func Approve(ctx context.Context, home kubernetes.Interface, request *certificatesv1.CertificateSigningRequest) error {
	request = request.DeepCopy()
	request.Status.Conditions = append(request.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: "ExclaveApprove", Message: "It names only its link's own kubelet port.",
	})
	_, err := home.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) {
		return nil // Another approver was first.
	}
	return client.IgnoreNotFound(err)
}

// readAllowance believes only what the reconciler and the home's own kubelets have written.
func readAllowance(ctx context.Context, home kubernetes.Interface, linkID string) (allowance, error) {
	stored, err := home.CoreV1().ConfigMaps(contract.Namespace).Get(ctx, contract.KubeletServiceName(linkID), metav1.GetOptions{})
	if err != nil {
		return allowance{}, err
	}
	var port contract.KubeletCertificate
	if json.Unmarshal([]byte(stored.Data[contract.KubeletCertificateKey]), &port) != nil || port.Version != contract.KubeletCertificateVersion {
		return allowance{}, errors.New("this release cannot read the ConfigMap " + stored.Name)
	}
	allowed := allowance{link: linkID, signers: port.Signers}
	if port.Address != "" {
		if _, err := netip.ParseAddr(port.Address); err != nil {
			allowed.names = []string{port.Address}
		}
		allowed.ips, err = net.DefaultResolver.LookupIP(ctx, "ip", port.Address)
		// A user who names a signer has chosen what it vouches for.
		if err == nil && slices.Equal(port.Signers, contract.KubeletSigners(nil)) {
			allowed.apiServers, err = readAPIServers(ctx, home)
		}
		return allowed, err
	}
	pods, err := home.CoreV1().Pods(contract.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.serviceAccountName=" + port.Account})
	if err != nil {
		return allowance{}, fmt.Errorf("list the link's pods: %w", err)
	}
	allowed.ips = addressesOf(pods.Items)
	return allowed, nil
}

// addressesOf leaves out a node's address, and that of a finished pod, which another may have by now.
func addressesOf(pods []corev1.Pod) []net.IP {
	var ips []net.IP
	for _, pod := range pods {
		if !pod.Spec.HostNetwork && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			for _, ip := range pod.Status.PodIPs {
				ips = append(ips, net.ParseIP(ip.IP))
			}
		}
	}
	return ips
}
