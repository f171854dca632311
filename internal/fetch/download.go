package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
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
			return nil, c.statusError(answer)
		}
		if address, err = answer.follow(next); err != nil {
			return nil, err
		}
		// Whoever answered chose the next address, and is trusted no more than the checkout.
		request.FromCheckout = true
	}
	return nil, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

// follow resolves an address that the reply names.
func (r *reply) follow(reference string) (*url.URL, error) {
	base := *r.from.url
	next, err := base.Parse(reference)
	if err != nil || next.Host == "" || next.Scheme != "https" && next.Scheme != base.Scheme {
		return nil, fmt.Errorf("%s points on to %q, which is not an https:// URL", r.from, Redact(reference))
	}
	return next, nil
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
	answer, err := c.exchange(ctx, request, to, c.authorization(to))
	if err != nil || answer.status != http.StatusUnauthorized || !request.Registry {
		return answer, err
	}
	scheme, challenge, _ := strings.Cut(answer.header.Get("WWW-Authenticate"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return answer, nil
	}
	token, err := c.registryToken(ctx, answer, challenge)
	if err != nil {
		return nil, fmt.Errorf("asking for the registry's token: %w", err)
	}
	return c.exchange(ctx, request, to, "Bearer "+token)
}

func (c *Client) authorization(to hop) string {
	switch {
	case !to.trusted || to.url.User != nil:
		return ""
	case c.options.Token != "":
		return "Bearer " + c.options.Token
	case c.options.Username != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.options.Username+":"+c.options.Password))
	}
	return ""
}

// registryToken answers a challenge such as realm="…",service="…",scope="…".
func (c *Client) registryToken(ctx context.Context, refusal *reply, challenge string) (string, error) {
	parameters := url.Values{}
	for _, match := range regexp.MustCompile(`(realm|service|scope)="([^"]*)"`).FindAllStringSubmatch(challenge, -1) {
		parameters.Add(match[1], match[2])
	}
	realm, err := refusal.follow(parameters.Get("realm"))
	if err != nil {
		return "", err
	}
	parameters.Del("realm")
	realm.RawQuery = strings.TrimPrefix(realm.RawQuery+"&"+parameters.Encode(), "&")
	answer, err := c.download(ctx, Request{FromCheckout: true, MaxSize: 1 << 20}, realm)
	if err != nil {
		return "", err
	}
	var grant struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if err := json.Unmarshal(answer.body, &grant); err != nil {
		return "", answer.wrongContent(errors.New("it holds no token"))
	}
	return cmp.Or(grant.Token, grant.AccessToken), nil
}

// exchange makes one request, with retries, and reads the answer.
func (c *Client) exchange(ctx context.Context, request Request, to hop, authorization string) (*reply, error) {
	outgoing, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, to.url.String(), nil)
	if err != nil {
		return nil, networkError(to, err)
	}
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
	answer := &reply{from: to}
	// Reading inside the handler has a body that is cut short tried again.
	outgoing.SetResponseHandler(func(response *http.Response) (err error) {
		if response.StatusCode == http.StatusOK {
			answer.body, err = readAtMost(response, request.maxSize())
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
		// The status is the news; whatever of the body arrives is a bonus.
		answer.body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	}
	return answer, nil
}

func readAtMost(response *http.Response, limit int64) ([]byte, error) {
	if response.ContentLength > limit {
		return nil, tooLargeError(limit)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(response.Body, limit+1)); err != nil {
		return nil, err
	}
	if int64(body.Len()) > limit {
		return nil, tooLargeError(limit)
	}
	return body.Bytes(), nil
}
