package kubelet

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/exclave-dev/exclave/pkg/agent/approver"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// keyPair is a signed certificate, as a link's Secret keeps it.
type keyPair struct {
	// Signer is the Peering's signerName, so that a change of that is noticed.
	Signer      string `json:"signer,omitempty"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// keepSigned has the home sign a certificate for one address, and another halfway through the life of each.
func (c *certificates) keepSigned(ctx context.Context, port *identity) error {
	if port == nil {
		return nil
	}
	if c.stored && !port.isSigned() {
		port.signed.Set(c.load(ctx, port))
	}
	backoff := wait.Backoff{Duration: 2 * time.Second, Factor: 2, Jitter: 0.2, Cap: 10 * time.Minute, Steps: math.MaxInt}
	for delay := backoff.DelayFunc(); ; {
		if signed, _ := port.signed.Get(); signed != nil {
			life := signed.Leaf.NotAfter.Sub(signed.Leaf.NotBefore)
			if !kube.Pause(ctx, max(time.Until(signed.Leaf.NotBefore.Add(life/2)), time.Second)) {
				return nil
			}
		}
		c.link.Home.AwaitUp(ctx)
		err := c.renew(ctx, port)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // The agent is stopping.
		case err == nil:
			c.report("")
			delay = backoff.DelayFunc()
		default:
			c.link.Log.Warn("cannot get a certificate for the kubelet port", "error", err)
			c.report(err.Error())
			kube.Pause(ctx, delay())
		}
	}
}

func (c *certificates) renew(ctx context.Context, port *identity) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	request := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: contract.LinkName(c.link.ID) + "-", Labels: map[string]string{contract.LinkLabel: c.link.ID}},
		Spec:       certificatesv1.CertificateSigningRequestSpec{SignerName: c.from.SignerName, Usages: contract.KubeletUsages()},
	}
	request.Spec.Request, err = cert.MakeCSRFromTemplate(key, port.request)
	if err != nil {
		return err
	}
	home := c.link.Home.Client
	if request.Spec.SignerName == "" {
		version, err := home.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		if err != nil {
			return err
		}
		request.Spec.SignerName = usualSigner(string(version))
	}
	if request, err = home.CertificatesV1().CertificateSigningRequests().Create(ctx, request, metav1.CreateOptions{}); err != nil {
		return err
	}
	if c.link.Config().Agent.RunIn == contract.RunInExternal {
		// Nobody else can vouch for the address that its user gave it.
		if err := approver.Approve(ctx, c.link.Local, request); err != nil {
			c.link.Log.Warn("the kubeconfig's user cannot approve the kubelet port's certificate", "request", request.Name, "error", err)
		}
	}

	pair := keyPair{Signer: c.from.SignerName}
	pair.Certificate, err = c.awaitSignature(ctx, request.Name)
	if err != nil {
		return err
	}
	pair.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return err
	}
	signed, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	if err != nil {
		return err
	}
	port.signed.Set(&signed)
	if c.stored {
		c.save(ctx, pair)
	}
	return nil
}

// usualSigner picks the signer of kubelets' certificates, from the answer to /version.
func usualSigner(version string) string {
	if strings.Contains(version, "-eks-") {
		return contract.EKSSigner
	}
	return certificatesv1.KubeletServingSignerName
}

// awaitSignature polls, since the right to watch would show a link everybody's requests.
func (c *certificates) awaitSignature(ctx context.Context, name string) ([]byte, error) {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Cap: 5 * time.Second, Steps: math.MaxInt}
	for began := time.Now(); kube.Pause(ctx, backoff.Step()); {
		request, err := c.link.Home.Client.CertificatesV1().CertificateSigningRequests().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, errors.New("its CertificateSigningRequest was deleted")
		} else if err != nil {
			continue
		}
		waiting := fmt.Sprintf("CertificateSigningRequest %s is not approved; run `exclave apply`", name)
		if why := request.Annotations[contract.NotApprovedAnnotation]; why != "" {
			waiting = why
		}
		for _, condition := range request.Status.Conditions {
			if condition.Type != certificatesv1.CertificateApproved {
				return nil, fmt.Errorf("its CertificateSigningRequest is %s: %s", condition.Type, condition.Message)
			}
			waiting = fmt.Sprintf("nothing signs for %s; set agent.certificate", request.Spec.SignerName)
		}
		if len(request.Status.Certificate) > 0 {
			return request.Status.Certificate, nil
		}
		// An approver and a signer take a moment, which is no news.
		if time.Since(began) > 1500*time.Millisecond {
			c.report(waiting)
		}
	}
	return nil, ctx.Err()
}

// load returns the last leader's certificate, or nil if it has left none that fits.
func (c *certificates) load(ctx context.Context, port *identity) *tls.Certificate {
	var pair keyPair
	secret, err := c.link.Local.CoreV1().Secrets(contract.Namespace).Get(ctx, contract.LinkName(c.link.ID), metav1.GetOptions{})
	if err != nil || json.Unmarshal(secret.Data[contract.KubeletKeyPairKey], &pair) != nil || pair.Signer != c.from.SignerName {
		return nil
	}
	signed, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	if err != nil || fmt.Sprint(signed.Leaf.IPAddresses) != fmt.Sprint(port.request.IPAddresses) || !slices.Equal(signed.Leaf.DNSNames, port.request.DNSNames) {
		return nil
	}
	return &signed
}

func (c *certificates) save(ctx context.Context, pair keyPair) {
	// Bytes and strings always encode.
	encoded, _ := json.Marshal(pair)
	patch, _ := json.Marshal(map[string]map[string][]byte{"data": {contract.KubeletKeyPairKey: encoded}})
	if _, err := c.link.Local.CoreV1().Secrets(contract.Namespace).Patch(ctx, contract.LinkName(c.link.ID), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		c.link.Log.Warn("cannot keep the kubelet port's certificate for the next leader", "error", err)
	}
}
