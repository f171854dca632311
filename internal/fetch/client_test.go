package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	upstream = "https://upstream.example.com/v1/crds.yaml"
	content  = "kind: CustomResourceDefinition\n"
)

func crds() Request {
	return Request{Name: "the CRDs", URL: upstream, Verify: func(data []byte) error {
		if !bytes.HasPrefix(data, []byte("kind:")) {
			return errors.New("it holds no CRD")
		}
		return nil
	}}
}

// server counts the requests that its handler gets.
type server struct {
	*httptest.Server
	requests atomic.Int32
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (s *server) proxy() []Proxy { return []Proxy{{Spec: s.URL + "/{host}"}} }

// newClient makes a client that does not wait between tries, resolves no name
// and connects to nothing but loopback.
func newClient(t *testing.T, options Options) *Client {
	t.Helper()
	c, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	c.network.firstWait = time.Microsecond
	c.network.lookup = func(_ context.Context, host string) ([]netip.Addr, error) {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	connect := c.network.connect
	c.network.connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("dialled %s", address)
			return nil, errors.New("not loopback")
		}
		return connect(ctx, network, address)
	}
	return c
}

func wantContent(t *testing.T, c *Client, request Request, want string) {
	t.Helper()
	if got, err := c.Get(t.Context(), request); err != nil || string(got) != want {
		t.Errorf("got %.80q, %v; want %.80q", got, err, want)
	}
}

func wantError(t *testing.T, c *Client, request Request, phrases ...string) {
	t.Helper()
	_, err := c.Get(t.Context(), request)
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v; want an error with %q", err, phrase)
		}
	}
}

func wantRequests(t *testing.T, s *server, want int32) {
	t.Helper()
	if got := s.requests.Load(); got != want {
		t.Errorf("the server got %d requests, want %d", got, want)
	}
}

func filesIn(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "1000")
	_, _ = io.WriteString(w, content)
}

func TestProxyFaultsAreExplainedAndNotCached(t *testing.T) {
	for name, fault := range map[string]struct {
		handler  http.HandlerFunc
		requests int32
		phrases  []string
	}{
		"401":        {answer(401, ""), 1, []string{"401 Unauthorized", "proxy-token"}},
		"403":        {answer(403, "path not allowed"), 1, []string{"403 Forbidden", `"path not allowed"`, "allowlist"}},
		"404":        {answer(404, "remote not found"), 1, []string{"404 Not Found", `"remote not found"`, "name of the remote"}},
		"429":        {answer(429, ""), 4, []string{"429 Too Many Requests", "limits requests"}},
		"502":        {answer(502, "<html>nginx</html>"), 4, []string{"502 Bad Gateway; ", "try again"}},
		"login page": {answer(200, "<!DOCTYPE html><title>Sign in</title>"), 1, []string{"answered 200", "login page", "credentials"}},
		"JSON error": {answer(200, `{"errors":[{"status":500}]}`), 1, []string{"answered 200", "it holds no CRD"}},
		"empty":      {answer(200, ""), 1, []string{"it is empty"}},
		"cut body":   {cutShort, 4, []string{"cut its answer short"}},
		"hang up":    {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 4, []string{"without an answer"}},
		"loop": {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) },
			maxRedirects + 1, []string{"redirects more than"}},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, cache := serve(t, fault.handler), t.TempDir()
			c := newClient(t, Options{Proxies: proxy.proxy(), CacheDir: cache})
			for range 2 {
				wantError(t, c, crds(), append(fault.phrases, "the CRDs ("+upstream+")")...)
			}
			if _, err := c.Get(t.Context(), crds()); errors.Is(err, ErrNotFound) != (name == "404") {
				t.Errorf("ErrNotFound is wrong for %v", err)
			}
			wantRequests(t, proxy, fault.requests)
			if left := filesIn(t, cache); left != nil {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{"500": answer(500, ""), "429": answer(429, ""), "cut body": cutShort} {
		t.Run(name, func(t *testing.T) {
			var hasFailed atomic.Bool
			proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if hasFailed.Swap(true) {
					answer(200, content)(w, r)
				} else {
					fault(w, r)
				}
			})
			wantContent(t, newClient(t, Options{Proxies: proxy.proxy()}), crds(), content)
			wantRequests(t, proxy, 2)
		})
	}
}

func TestRetryAfterIsHonouredWithinABound(t *testing.T) {
	backoff := newNetwork("").newClient(nil).Backoff
	for header, want := range map[string]time.Duration{"2": 2 * time.Second, "86400": maxRetryWait} {
		response := &http.Response{StatusCode: 429, Header: http.Header{"Retry-After": {header}}}
		if got := backoff(time.Millisecond, maxRetryWait, 0, response); got != want {
			t.Errorf("Retry-After %s: waits %v, want %v", header, got, want)
		}
	}
}

func TestASilentProxyTimesOutOnce(t *testing.T) {
	proxy := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := newClient(t, Options{Proxies: proxy.proxy()})
	c.network.idleTimeout = 50 * time.Millisecond
	for i := range 20 {
		wantError(t, c, Request{URL: fmt.Sprint(upstream, i)}, "timed out", "check the proxy setting")
	}
	if got := proxy.requests.Load(); got > 1 {
		t.Errorf("the proxy got %d requests", got)
	}
}

func TestAStalledBodyTimesOut(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		cutShort(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	c := newClient(t, Options{Proxies: proxy.proxy()})
	c.network.idleTimeout = 50 * time.Millisecond
	wantError(t, c, crds(), "timed out")
}

func TestADeadNetworkIsTriedOnce(t *testing.T) {
	c := newClient(t, Options{})
	var lookups, dials atomic.Int32
	c.network.lookup = func(context.Context, string) ([]netip.Addr, error) {
		lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
	}
	c.network.connect = func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, errors.New("network is unreachable")
	}
	wantError(t, c, crds(), "network is unreachable", "HTTPS_PROXY")
	before := lookups.Load()
	for i := range 150 {
		wantError(t, c, Request{URL: fmt.Sprint(upstream, i)}, "network is unreachable")
	}
	if dials.Load() != 1 || lookups.Load() != before {
		t.Errorf("%d dials and %d more lookups, want 1 and 0", dials.Load(), lookups.Load()-before)
	}
}

func TestSizeLimit(t *testing.T) {
	// The small body is sent with a Content-Length, the large one without.
	for _, size := range []int{100, 100_000} {
		body := strings.Repeat("x", size)
		proxy := serve(t, answer(200, body))
		wantContent(t, newClient(t, Options{Proxies: proxy.proxy()}), Request{URL: upstream, MaxSize: int64(size)}, body)
		wantError(t, newClient(t, Options{Proxies: proxy.proxy()}), Request{URL: upstream, MaxSize: int64(size) - 1}, "larger than the limit")
		wantRequests(t, proxy, 2)
	}
}

func TestEachURLIsFetchedOnceAndFewAtATime(t *testing.T) {
	for _, cache := range []string{"", t.TempDir()} {
		var running atomic.Int32
		proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if running.Add(1) > maxParallel {
				t.Error("too many requests at once")
			}
			time.Sleep(time.Millisecond)
			running.Add(-1)
			answer(200, r.URL.Path)(w, r)
		})
		c := newClient(t, Options{Proxies: proxy.proxy(), CacheDir: cache})
		var callers sync.WaitGroup
		for i := range 120 {
			name := fmt.Sprint("upstream.example.com/", i%30)
			callers.Go(func() { wantContent(t, c, Request{URL: "https://" + name, Refresh: true}, "/"+name) })
		}
		callers.Wait()
		wantRequests(t, proxy, 30)
	}
}

func TestOneCallersCancellationSparesTheNext(t *testing.T) {
	c := newClient(t, Options{Proxies: serve(t, answer(200, content)).proxy()})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Get(ctx, crds()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantContent(t, c, crds(), content)
}

func TestPins(t *testing.T) {
	proxy := serve(t, answer(200, content))
	right := map[string]string{upstream: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	wrong := Options{Proxies: proxy.proxy(), CacheDir: t.TempDir(), Pins: map[string]string{upstream: strings.Repeat("0", 64)}}
	wantError(t, newClient(t, wrong), crds(), right[upstream], "pins 0000")
	if left := filesIn(t, wrong.CacheDir); left != nil {
		t.Errorf("the cache holds %v", left)
	}
	wantContent(t, newClient(t, Options{Proxies: proxy.proxy(), CacheDir: wrong.CacheDir, Pins: right}), crds(), content)
	// A cached copy gets no pass.
	wantError(t, newClient(t, wrong), crds(), "pins 0000")
}

func TestExtraCA(t *testing.T) {
	proxy := httptest.NewUnstartedServer(answer(200, content))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	options := Options{Proxies: []Proxy{{Spec: proxy.URL + "/{host}"}}}
	wantError(t, newClient(t, options), crds(), "is not trusted", "ca-file")

	options.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	wantError(t, newClient(t, options), crds(), "ca-file cannot be used", "no such file")
	must(t, os.WriteFile(options.CAFile, []byte("not PEM"), 0o600))
	wantError(t, newClient(t, options), crds(), "holds no PEM certificate")
	must(t, os.WriteFile(options.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}), 0o600))
	wantContent(t, newClient(t, options), crds(), content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
