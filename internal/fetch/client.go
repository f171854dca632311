// Package fetch is the only way to the network for schemas, bases and charts.
//
// A request is routed through the proxies, looked up in the cache, downloaded,
// verified and only then cached. A Client is safe for concurrent use, and
// downloads each URL at most once however many callers ask.
package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/kubevet/kubevet/internal/parallel"
)

const (
	defaultMaxSize = 32 << 20
	maxParallel    = 16
)

// How long the cache answers for content that can change.
const (
	// BranchAge suits what is expected to change, such as a branch or a chart index.
	BranchAge = time.Hour
	// ReleaseAge suits a version, which can still be published again or be the name of a branch.
	ReleaseAge = 24 * time.Hour
)

// Options configure a Client. The zero value fetches directly, with no cache.
type Options struct {
	Proxies []Proxy
	// CAFile holds PEM certificates to trust besides the system's.
	CAFile string
	// Token, or Username and Password, go to the proxies that are not FromFile.
	Token, Username, Password string
	// Credentials are HOST=USER:PASSWORD or HOST=TOKEN.
	Credentials []string
	// Pins maps a URL, as it is before any proxy, to its SHA-256 in lower-case hex.
	Pins     map[string]string
	CacheDir string
	Offline  bool
	// Root is the checkout: an absolute path free of symbolic links.
	Root string
	// Warn is told of problems that do not stop the run. It may be nil, and is
	// never called twice at once.
	Warn func(message string)
}

// Request is one thing to download.
type Request struct {
	// Name says in errors what the URL is, such as "Argo CD v3.3.2".
	Name string
	URL  string
	// MaxSize is in bytes. Zero means 32 MiB.
	MaxSize int64
	// FromCheckout is set when the checkout or its config file named the URL.
	FromCheckout bool
	// MaxAge is when a cached copy expires. Zero means never.
	MaxAge time.Duration
	// Refresh passes over what earlier runs cached, unless the run is offline.
	Refresh bool
	// Accept is the header of that name.
	Accept string
	// Registry marks an OCI registry, whose challenge for a token is answered.
	Registry bool
	// Pages, if set, reads a list that starts at URL and takes several requests.
	// What it returns is the content, and is cached as one.
	Pages func(*http.Client) ([]byte, error)
	// Verify says whether the content is what it should be. It sees downloads
	// only: what the cache holds has passed it before.
	Verify func([]byte) error

	// tokenFor is the registry for which this request asks a token.
	tokenFor *hop
}

// Client downloads through the proxies and the cache.
type Client struct {
	options     Options
	routes      routes
	credentials credentials
	cache       *cache
	network     *network
	slots       chan struct{}

	outcomes parallel.Memo[string, *outcome]
	tokens   parallel.Memo[string, auth.Cache]
	warning  sync.Mutex
}

// outcome is what this run knows of one URL.
type outcome struct {
	sync.Mutex
	// asked is set once the network was, so that the cache is as fresh as can be.
	asked bool
	err   error
	// data is kept only if the cache could not take it, as archives add up.
	data []byte
}

// New checks the options. It touches neither the disk nor the network.
func New(options Options) (*Client, error) {
	routes, err := parseRoutes(options.Proxies)
	if err != nil {
		return nil, err
	}
	c := &Client{
		credentials: credentials{},
		options:     options,
		routes:      routes,
		network:     newNetwork(options.CAFile),
		slots:       make(chan struct{}, maxParallel),
	}
	for _, spec := range options.Credentials {
		if err := c.credentials.add(spec); err != nil {
			return nil, fmt.Errorf("credentials: %w", err)
		}
	}
	for _, r := range routes {
		if r.isDirect() && r.fromFile && r.to.User != nil {
			c.warn("the config file cannot give credentials for " + r.from + "; use the credentials setting in a flag, a variable or an input")
		}
	}
	c.cache = newCache(options.CacheDir, options.Root, c.warn)
	return c, nil
}

// HasProxy reports whether any proxy is set.
func (c *Client) HasProxy() bool { return len(c.routes) > 0 }

// Get returns the content of a URL, which the caller must not change.
func (c *Client) Get(ctx context.Context, request Request) ([]byte, error) {
	known := c.outcomes.Get(request.URL, func() *outcome { return new(outcome) })
	known.Lock()
	defer known.Unlock()
	if known.err == nil && known.data == nil {
		data, err := c.get(ctx, request, known)
		if err == nil {
			return data, nil
		}
		if ctx.Err() != nil {
			// One caller's deadline says nothing of the URL.
			return nil, fmt.Errorf("%s: %w", request.label(), context.Cause(ctx))
		}
		known.err = err
	}
	if known.err != nil {
		return nil, fmt.Errorf("%s: %w", request.label(), known.err)
	}
	return known.data, nil
}

// Derived returns what build makes, from the cache if it is there. The key must
// cover all that the result depends on: the content of inputs, not their URLs.
func (c *Client) Derived(key string, build func() ([]byte, error)) ([]byte, error) {
	key = "derived " + key
	if data, _, found := c.cache.read(key); found {
		return data, nil
	}
	data, err := build()
	if err != nil {
		return nil, err
	}
	c.cache.write(key, data)
	return data, nil
}

func (c *Client) get(ctx context.Context, request Request, known *outcome) ([]byte, error) {
	address, err := parseURL(request.URL)
	if err != nil {
		return nil, err
	}
	key := c.cacheKey(address)
	if request.Pages != nil {
		key = "pages from " + key
	}
	cached, age, found := c.cache.read(key)
	found = found && c.checkPin(request, cached) == nil
	isStale := request.Refresh || request.MaxAge > 0 && age > request.MaxAge
	if found && (!isStale || known.asked || c.options.Offline) {
		return cached, nil
	}
	if c.options.Offline {
		return nil, ErrOffline
	}
	data, err := c.downloadVerified(ctx, request, address)
	known.asked = ctx.Err() == nil
	if found && isTransient(err) && known.asked {
		c.warn(fmt.Sprintf("%s: using a copy from %s ago: %v", request.label(), age.Round(time.Minute), err))
		return cached, nil
	}
	if err != nil {
		return nil, err
	}
	if !c.cache.write(key, data) {
		known.data = data
	}
	return data, nil
}

// cacheKey gives what came through a config file's proxies a key of its own, so
// that one pull request cannot choose what other runs take a URL to hold.
func (c *Client) cacheKey(address *url.URL) string {
	key := "url " + address.String()
	for _, proxy := range c.options.Proxies {
		if proxy.FromFile {
			key += "\nvia " + proxy.Spec
		}
	}
	return key
}

func (c *Client) downloadVerified(ctx context.Context, request Request, address *url.URL) ([]byte, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if request.Pages != nil {
		return c.downloadPages(ctx, request)
	}
	reply, err := c.download(ctx, request, address)
	if err != nil {
		return nil, err
	}
	if request.Verify != nil {
		if err := request.Verify(reply.body); err != nil {
			return nil, reply.wrongContent(err)
		}
	}
	return reply.body, c.checkPin(request, reply.body)
}

func (c *Client) checkPin(request Request, data []byte) error {
	want, isPinned := c.options.Pins[request.URL]
	if !isPinned {
		return nil
	}
	sum := sha256.Sum256(data)
	if got := hex.EncodeToString(sum[:]); got != want {
		return fmt.Errorf("its SHA-256 is %s, but the sha256 setting pins %s; check the source before changing the pin", got, want)
	}
	return nil
}

func (c *Client) warn(message string) {
	if c.options.Warn != nil {
		c.warning.Lock()
		defer c.warning.Unlock()
		c.options.Warn(message)
	}
}

func (r Request) label() string {
	if r.Name == "" {
		return Redact(r.URL)
	}
	return fmt.Sprintf("%s (%s)", r.Name, Redact(r.URL))
}
