package fetch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Why a download failed, for errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrOffline  = errors.New("it is not in the cache, and offline is set; run once without offline")
	ErrUnmapped = errors.New("no proxy covers it")
	// ErrWrongContent means that an answer came, and the request's Verify refused it.
	ErrWrongContent = errors.New("not what was asked for")
)

// failure is an error status or a network error, with the likely fix in its message.
type failure struct {
	message string
	cause   error
	// transient failures say nothing of the content, so an old copy may stand in.
	transient bool
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func isTransient(err error) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && failed.transient
}

// String names who was asked, as the subject of a message.
func (h hop) String() string {
	if h.proxied {
		return "the proxy (" + Redact(h.url.String()) + ")"
	}
	return h.url.Host
}

func (r *reply) statusError() error {
	failed := &failure{transient: isBusy(r.status)}
	if r.status == http.StatusNotFound || r.status == http.StatusGone {
		failed.cause = ErrNotFound
	}
	failed.message = fmt.Sprintf("%s answered %d %s%s; %s",
		r.from, r.status, http.StatusText(r.status), r.quote(), remedy(r.status, r.from))
	return failed
}

func isBusy(status int) bool { return status == http.StatusTooManyRequests || status >= 500 }

func remedy(status int, to hop) string {
	switch {
	case status == http.StatusTooManyRequests:
		return "it limits requests, so keep the cache between runs or try again later"
	case isBusy(status):
		return "it or its upstream is in trouble, so try again later"
	case status == http.StatusUnauthorized && to.trusted:
		return "check proxy-token, or proxy-username and proxy-password"
	case status == http.StatusUnauthorized && to.proxied:
		return "a proxy named by the config file gets no credentials, so name it in a flag, a variable or an input"
	case status == http.StatusForbidden && to.proxied:
		return "add the path to the proxy's allowlist, or check the credentials"
	case to.proxied:
		return "check the version and the path, and the name of the remote in the proxy setting"
	case to.authorization != "":
		return "check the credentials for " + to.url.Host + ", the version and the path"
	}
	// Forges answer 404 for what is private.
	return "check the version and the path; if they are private, add " + origin(to.url) + "=USER:PASSWORD to the credentials setting"
}

// quote gives a proxy's own words, which often tell an unknown remote from a
// missing file. Other servers are not quoted: the checkout could name one in
// order to have it read out.
func (r *reply) quote() string {
	text := strings.Join(strings.Fields(string(r.body)), " ")
	if !r.from.trusted || text == "" || IsWebPage(r.body) || revealsCredentials(string(r.body), r.sent) {
		return ""
	}
	return fmt.Sprintf(" (%.160q)", redactURLs(text))
}

// IsWebPage reports whether content is HTML, as a login page would be.
func IsWebPage(content []byte) bool {
	return strings.HasPrefix(http.DetectContentType(content), "text/html")
}

func (r *reply) wrongContent(reason error) error {
	switch {
	case len(r.body) == 0:
		reason = errors.New("it is empty")
	case IsWebPage(r.body):
		reason = errors.New("it is an HTML page, perhaps a login page")
	}
	advice := "check the URL"
	if r.from.proxied {
		advice = "check the proxy setting and its credentials"
	}
	return fmt.Errorf("%s answered 200, but that is %w: %w; %s", r.from, ErrWrongContent, reason, advice)
}

func networkError(to hop, err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("it is larger than the limit of %.4g MiB", float64(tooLarge.Limit)/(1<<20))
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	advice := "check the network, or set proxy or HTTPS_PROXY"
	if to.proxied {
		advice = "check the proxy setting, and that the proxy can be reached from here"
	}
	failed := &failure{cause: err, transient: true}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, errBadCA):
		return err
	case isUntrusted:
		failed.message = fmt.Sprintf("%s is not trusted: %v; name its authority's certificate in ca-file", to, err)
	case isTimeout(err):
		failed.message = fmt.Sprintf("%s timed out; %s", to, advice)
	case errors.Is(err, io.ErrUnexpectedEOF):
		failed.message = fmt.Sprintf("%s cut its answer short; try again later", to)
	case errors.Is(err, io.EOF):
		failed.message = fmt.Sprintf("%s closed the connection without an answer; %s", to, advice)
	default:
		failed.message = fmt.Sprintf("%s could not be reached: %s; %s", to, redactURLs(err.Error()), advice)
	}
	return failed
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
