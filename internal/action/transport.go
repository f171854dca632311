package action

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
)

// newTransport reaches the forge directly or through HTTPS_PROXY, never through an artifact proxy.
func newTransport(caFile string) (http.RoundTripper, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	if caFile == "" {
		return transport, nil
	}
	extra, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil || !roots.AppendCertsFromPEM(extra) {
		return nil, fmt.Errorf("ca-file: %s holds no PEM certificate that can be used", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}
