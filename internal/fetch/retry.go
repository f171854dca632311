package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	retries      = 3
	maxRetryWait = 10 * time.Second
)

var errBadCA = errors.New("ca-file cannot be used")

// network sends requests, and remembers which hosts are not worth asking again.
type network struct {
	dialer
	firstWait time.Duration
	client    func() (*retryablehttp.Client, error)
	// hosts maps an origin to nil once it has answered, else to why it is given up.
	hosts sync.Map
}

func newNetwork(caFile string) *network {
	n := &network{firstWait: 150 * time.Millisecond}
	n.idleTimeout = 30 * time.Second
	n.connect = new(net.Dialer).DialContext
	n.lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	n.client = sync.OnceValues(func() (*retryablehttp.Client, error) {
		roots, err := TrustedRoots(caFile)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBadCA, err)
		}
		return n.newClient(roots), nil
	})
	return n
}

// TrustedRoots adds the certificates of a PEM file to the system's. With no
// file it returns nil, which to crypto/tls means the system's.
func TrustedRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return roots, nil
}

func (n *network) newClient(roots *x509.CertPool) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: &http.Transport{
				Proxy:                 http.ProxyFromEnvironment,
				DialContext:           n.dial,
				TLSClientConfig:       &tls.Config{RootCAs: roots},
				ForceAttemptHTTP2:     true,
				ResponseHeaderTimeout: n.idleTimeout,
				MaxIdleConnsPerHost:   maxParallel,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     retries,
		RetryWaitMin: n.firstWait,
		RetryWaitMax: maxRetryWait,
		CheckRetry:   shouldRetry,
		Backoff: func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
			// The library puts no bound on Retry-After.
			return min(retryablehttp.DefaultBackoff(shortest, longest, attempt, response), longest)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge || isUnreachable(err) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// isUnreachable reports failures that asking again at once will not fix.
func isUnreachable(err error) bool {
	_, isDial := errors.AsType[dialError](err)
	return isDial || isTimeout(err)
}

// do gives up on a host that has never answered, or else a dead network would
// cost every remote base its own time-out.
func (n *network) do(request *retryablehttp.Request) (*http.Response, error) {
	host := origin(request.URL)
	if reason, _ := n.hosts.Load(host); reason != nil {
		return nil, reason.(error)
	}
	client, err := n.client()
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if response != nil {
		n.hosts.Store(host, nil)
		if err != nil {
			_ = response.Body.Close()
		}
	} else if isUnreachable(err) && request.Context().Err() == nil {
		n.hosts.LoadOrStore(host, err)
	}
	return response, err
}
