package source

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
)

// TrustedRoots adds some files' certificates to the system's. It is nil, which stands for those alone, if there are no files.
func TrustedRoots(files ...string) (roots *x509.CertPool, err error) {
	for _, file := range files {
		if file == "" {
			continue
		}
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("reading a CA: %w", err)
		}
		if roots == nil {
			system, _ := x509.SystemCertPool()
			roots = cmp.Or(system, x509.NewCertPool())
		}
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
	}
	return roots, nil
}
