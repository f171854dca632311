package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// RegistryURL turns oci://HOST/PATH into the URL of that path in the registry's
// API. As with container engines, a registry on loopback speaks plain HTTP.
func RegistryURL(reference string) string {
	host, path, _ := strings.Cut(strings.TrimPrefix(reference, "oci://"), "/")
	scheme := "https://"
	name := (&url.URL{Host: host}).Hostname()
	if ip, err := netip.ParseAddr(name); name == "localhost" || err == nil && ip.IsLoopback() {
		scheme = "http://"
	}
	return strings.TrimRight(scheme+registry.Reference{Registry: host}.Host()+"/v2/"+path, "/")
}

// bridge lets oras make its requests through this package.
type bridge struct {
	send func(*http.Request) (*reply, error)
	// last and err are the result of the latest request, before oras rewords it.
	last *reply
	err  error
}

func (b *bridge) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.last, b.err = b.send(request); b.err != nil {
		return nil, b.err
	}
	header := b.last.header.Clone()
	// download follows redirects, so the caller must not.
	header.Del("Location")
	// A link to the next page may give the registry's path or the proxy's. Its query is right for both.
	header.Set("Link", regexp.MustCompile(`^<[^>?]*\?`).ReplaceAllString(header.Get("Link"), "<?"))
	return &http.Response{StatusCode: b.last.status, Header: header, Body: io.NopCloser(bytes.NewReader(b.last.body)), Request: request}, nil
}

// exchangeWithRegistry is exchange, with oras answering a challenge for a token.
func (c *Client) exchangeWithRegistry(ctx context.Context, request Request, address *url.URL, to hop) (*reply, error) {
	// oras quotes URLs in errors, so it is shown no more than the host.
	outgoing, err := http.NewRequestWithContext(ctx, http.MethodGet, origin(to.url), nil)
	if err != nil {
		return nil, err
	}
	// A proxy expects its credentials at once, but a registry says how it wants them.
	unasked := ""
	if to.proxied {
		unasked = to.authorization
	}
	var token *reply
	through := &bridge{send: func(r *http.Request) (*reply, error) {
		if *r.URL == *outgoing.URL {
			return c.exchange(ctx, request, to, cmp.Or(r.Header.Get("Authorization"), unasked))
		}
		var err error
		token, err = c.download(ctx, Request{FromCheckout: true, MaxSize: 1 << 20, tokenFor: &to}, r.URL)
		if err != nil {
			return nil, fmt.Errorf("asking for the registry's token: %w", err)
		}
		return token, nil
	}}
	client := auth.Client{
		Client: &http.Client{Transport: through},
		// One proxy may serve many registries, which must not see each other's tokens.
		Cache: c.tokens.Get(origin(address), auth.NewCache),
		// download guards the token service as it does any address.
		BlockedRealmPrefixes: []netip.Prefix{},
	}
	_, err = client.Do(outgoing)
	switch {
	case through.err != nil:
		return nil, through.err
	case errors.Is(err, auth.ErrBasicCredentialNotFound) && to.authorization != unasked:
		return c.exchange(ctx, request, to, to.authorization)
	case err != nil && !errors.Is(err, auth.ErrBasicCredentialNotFound):
		return nil, fmt.Errorf("%s gave no token: %s", to, redactURLs(err.Error()))
	case through.last.status/100 == 4 && to.authorization != unasked && token != nil && token.sent == "":
		return nil, fmt.Errorf("%w; its tokens come from %s, which needs the same credentials in a line of its own", through.last.statusError(), token.from)
	}
	return through.last, nil
}

// downloadPages runs a request's Pages over download.
func (c *Client) downloadPages(ctx context.Context, request Request) ([]byte, error) {
	through := &bridge{send: func(r *http.Request) (*reply, error) { return c.download(ctx, request, r.URL) }}
	body, err := request.Pages(&http.Client{Transport: through})
	switch {
	case through.last == nil:
		return nil, cmp.Or(through.err, err)
	case err != nil:
		return nil, through.last.wrongContent(errors.New(redactURLs(err.Error())))
	}
	return body, nil
}
