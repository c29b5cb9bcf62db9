package webhook

import (
	"crypto/x509"
	"testing"
	"time"
)

// Over five years, a certificate verifies against the bundle of a home that has
// heard nothing for two months, and a replica that is as far behind still verifies.
func TestRotationBreaksNoCaller(t *testing.T) {
	const step, behind = 7 * 24 * time.Hour, 8
	type moment struct {
		bundle []byte
		leaf   *x509.Certificate
	}
	var stored map[string][]byte
	var history []moment
	start, writes := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), 0

	for now := start; now.Before(start.AddDate(5, 0, 0)); now = now.Add(step) {
		cas, changed, err := readAuthorities(stored).rotate(now)
		if changed && err == nil {
			writes++
			stored, err = cas.data()
		}
		if err != nil {
			t.Fatal(err)
		}
		certificate, err := readAuthorities(stored).serving([]string{"", "webhook.example", "2001:db8::1"}, now)
		if err != nil {
			t.Fatal(err)
		}
		history = append(history, moment{cas.bundle(), certificate.Leaf})
		current, old := history[len(history)-1], history[max(0, len(history)-1-behind)]
		for _, pair := range []moment{{old.bundle, current.leaf}, {current.bundle, old.leaf}} {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(pair.bundle)
			for _, name := range []string{"webhook.example", "2001:db8::1"} {
				if _, err := pair.leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: now}); err != nil {
					t.Fatalf("at %s: %v", now, err)
				}
			}
		}
		if len(stored) > 2 {
			t.Fatalf("at %s the Secret holds %d CAs", now, len(stored))
		}
	}
	if writes < 10 || writes > 20 {
		t.Errorf("the Secret was written %d times, want two to four a year", writes)
	}
}

func TestExpiredAuthoritiesAreReplaced(t *testing.T) {
	old, _, err := authorities{}.rotate(time.Now().Add(-2 * authorityLifetime))
	if err != nil {
		t.Fatal(err)
	}
	cas, changed, err := old.rotate(time.Now())
	if err != nil || !changed || len(cas) != 1 || cas[0].Leaf.NotAfter.Before(time.Now()) {
		t.Errorf("got %d CAs, changed %v, error %v; want one new one", len(cas), changed, err)
	}
}
