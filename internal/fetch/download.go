package fetch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRedirects    = 10
	maxErrorBody    = 4 << 10
	downloadTimeout = 10 * time.Minute
)

// reply is the whole answer of one hop.
type reply struct {
	from   hop
	status int
	header http.Header
	body   []byte
	// sent is the Authorization header of the request.
	sent string
}

// download follows redirects itself, so that each is routed, guarded and given
// credentials by where it leads and not by where it came from.
func (c *Client) download(ctx context.Context, request Request, address *url.URL) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	for redirects := range maxRedirects + 1 {
		answer, err := c.visit(ctx, request, address)
		if err != nil && redirects > 0 {
			return nil, fmt.Errorf("redirected to %s: %w", Redact(address.String()), err)
		}
		if err != nil {
			return nil, err
		}
		next := answer.header.Get("Location")
		switch {
		case answer.status == http.StatusOK:
			return answer, nil
		case answer.status/100 != 3 || next == "":
			return nil, answer.statusError()
		}
		address, err = answer.from.url.Parse(next)
		if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != answer.from.url.Scheme {
			return nil, fmt.Errorf("%s redirects to %q, which is not an https:// URL", answer.from, Redact(next))
		}
		// Whoever answered chose the next address, and is trusted no more than the checkout.
		request.FromCheckout = true
	}
	return nil, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

func (c *Client) visit(ctx context.Context, request Request, address *url.URL) (*reply, error) {
	to, err := c.routes.resolve(address, request.Registry)
	if err != nil {
		return nil, err
	}
	if !to.trusted && (to.proxied || request.FromCheckout) {
		if err := c.network.refuseLinkLocal(ctx, to.url.Hostname()); err != nil {
			return nil, err
		}
	}
	to.authorization = c.authorization(to)
	// The token goes to whichever registry named this service, so only a registry
	// that has the same credentials may have them used for it.
	if request.tokenFor != nil && !to.trusted && to.authorization != request.tokenFor.authorization {
		to.authorization = ""
	}
	if request.Registry {
		return c.exchangeWithRegistry(ctx, request, address, to)
	}
	return c.exchange(ctx, request, to, to.authorization)
}

// exchange makes one request, with retries, and reads the answer.
func (c *Client) exchange(ctx context.Context, request Request, to hop, authorization string) (*reply, error) {
	outgoing, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, to.url.String(), nil)
	if err != nil {
		return nil, networkError(to, err)
	}
	// net/http would send the URL's user even where the caller has withheld it.
	outgoing.URL.User = nil
	outgoing.Header.Set("User-Agent", "kubevet")
	if authorization != "" {
		outgoing.Header.Set("Authorization", authorization)
	}
	if request.Accept != "" {
		outgoing.Header.Set("Accept", request.Accept)
	}
	if strings.HasSuffix(to.url.Path, "gz") {
		// Some servers call an archive's own compression an encoding, which net/http would undo.
		outgoing.Header.Set("Accept-Encoding", "identity")
	}
	answer := &reply{from: to, sent: authorization}
	// Reading inside the handler has a body that is cut short tried again.
	outgoing.SetResponseHandler(func(response *http.Response) (err error) {
		if response.StatusCode == http.StatusOK {
			answer.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, cmp.Or(request.MaxSize, defaultMaxSize)))
		}
		return err
	})
	response, err := c.network.do(outgoing)
	if err != nil {
		return nil, networkError(to, err)
	}
	defer response.Body.Close()
	answer.status, answer.header = response.StatusCode, response.Header
	if answer.status != http.StatusOK {
		// The body only adds detail to the status, so an error in reading it does not matter.
		answer.body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	}
	return answer, nil
}
