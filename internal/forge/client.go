// Package forge talks to GitHub and to Gitea or Forgejo about one pull request.
// What to post is decided once, in NewPlan and Post; the code for each
// forge only carries it out. Nothing here is safe for concurrent use.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubevet/kubevet/internal/report"
)

const (
	requestTimeout = 30 * time.Second
	archiveTimeout = 3 * time.Minute
	// maxWaiting bounds all the waiting for rate limits in a run.
	maxWaiting = 90 * time.Second
	maxTries   = 3
	maxAnswer  = 64 << 20
	maxPages   = 100
)

// Options says where a forge is.
type Options struct {
	// API is the root of the REST API, and the only place that Token is sent to.
	API   string
	Token string
	// Repository is owner/name.
	Repository string
	// Gitea is true for Gitea and Forgejo, and false for GitHub.
	Gitea     bool
	Transport http.RoundTripper
}

// client makes requests, and decides which may be made again.
type client struct {
	Options
	waited time.Duration
	// down is why the forge is no longer asked, so that an outage costs one time-out.
	down error
}

// statusError is an answer other than success.
type statusError struct {
	status  int
	message string
	// retryAfter is positive when the answer is a rate limit.
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	text := strconv.Itoa(e.status) + " " + http.StatusText(e.status)
	if e.retryAfter > 0 {
		text += ", a rate limit that lasts " + e.retryAfter.Round(time.Second).String()
	}
	if e.message != "" {
		text += ": " + e.message
	}
	return text
}

// hasStatus reports whether err is one of these answers, and not a rate limit.
func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && answer.retryAfter == 0 && slices.Contains(statuses, answer.status)
}

// isRefusal reports whether the token may not do this. Forges also answer 404 for what they hide.
func isRefusal(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound)
}

type request struct {
	method string
	// path is relative to the repository or, with a leading slash, to the API.
	path   string
	accept string
	body   []byte
	// accumulates marks a request that adds more each time it is carried out.
	accumulates bool
	timeout     time.Duration
}

// do makes a request and hands a successful answer to read. A rate limit means
// that nothing was done, so any request is made again after one. Other
// failures leave that unknown, and a request that accumulates is given up.
func (c *client) do(ctx context.Context, r request, read func(*http.Response) error) error {
	for try := 1; c.down == nil; try++ {
		err := c.once(ctx, r, read)
		if err == nil {
			return nil
		}
		endpoint, _, _ := strings.Cut(r.path, "?")
		err = fmt.Errorf("%s %s: %w", r.method, endpoint, err)
		pause := time.Duration(try) * 300 * time.Millisecond
		answer, answered := errors.AsType[*statusError](err)
		_, unreachable := errors.AsType[*connectionError](err)
		switch {
		case answered && answer.retryAfter > 0:
			pause = answer.retryAfter
			if c.waited += pause; c.waited > maxWaiting || try == maxTries {
				c.down = err
				return err
			}
		case !unreachable && (!answered || answer.status < http.StatusInternalServerError):
			return err
		case r.accumulates || try == maxTries || errors.Is(err, context.DeadlineExceeded):
			if unreachable && !r.accumulates {
				c.down = err
			}
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
	return c.down
}

// connectionError is a request that got no answer.
type connectionError struct{ error }

func (e *connectionError) Unwrap() error { return e.error }

func (c *client) once(ctx context.Context, r request, read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.timeout, requestTimeout))
	defer cancel()
	address := strings.TrimRight(c.API, "/")
	if !strings.HasPrefix(r.path, "/") {
		address += "/repos/" + c.Repository + "/"
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address+r.path, bytes.NewReader(r.body))
	if err != nil {
		return withoutURL(err)
	}
	outgoing.Header.Set("User-Agent", "kubevet")
	outgoing.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.Token)
	}
	answer, err := (&http.Client{Transport: c.Transport, CheckRedirect: redirect}).Do(outgoing)
	if err != nil {
		return &connectionError{withoutURL(err)}
	}
	defer answer.Body.Close()
	if answer.StatusCode >= http.StatusMultipleChoices {
		return c.failure(answer)
	}
	return read(answer)
}

// redirect follows reads only, as archives are served from elsewhere, and never
// with the token: net/http would keep it for another port or a subdomain.
func redirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if first.Method != http.MethodGet || len(earlier) > 5 || first.URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Authorization")
	return nil
}

// withoutURL drops the address from an error, since that of a redirect is signed.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func (c *client) failure(answer *http.Response) *statusError {
	var body struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(answer.Body, 64<<10)).Decode(&body) // a proxy's error page says nothing useful
	if c.Token != "" {
		body.Message = strings.ReplaceAll(body.Message, c.Token, "***")
	}
	failure := &statusError{status: answer.StatusCode, message: report.Clip(body.Message, 200)}
	if answer.StatusCode != http.StatusForbidden && answer.StatusCode != http.StatusTooManyRequests {
		return failure
	}
	seconds, secondsErr := strconv.ParseInt(answer.Header.Get("Retry-After"), 10, 32)
	reset, resetErr := strconv.ParseInt(answer.Header.Get("X-RateLimit-Reset"), 10, 64)
	switch {
	case secondsErr == nil:
		failure.retryAfter = max(time.Duration(seconds)*time.Second, time.Millisecond)
	case resetErr == nil && answer.Header.Get("X-RateLimit-Remaining") == "0":
		failure.retryAfter = min(max(time.Until(time.Unix(reset, 0)), time.Second), 24*time.Hour)
	case answer.StatusCode == http.StatusTooManyRequests || strings.Contains(body.Message, "rate limit"):
		// Only the message tells GitHub's secondary limit from a lack of permission.
		failure.retryAfter = time.Minute
	}
	return failure
}

// call sends an optional JSON body and decodes the JSON answer.
func call[T any](ctx context.Context, c *client, r request) (T, http.Header, error) {
	var value T
	var header http.Header
	err := c.do(ctx, r, func(answer *http.Response) error {
		header = answer.Header
		return json.NewDecoder(io.LimitReader(answer.Body, maxAnswer)).Decode(&value)
	})
	return value, header, err
}

func get[T any](ctx context.Context, c *client, path string) (T, error) {
	value, _, err := call[T](ctx, c, request{method: http.MethodGet, path: path})
	return value, err
}

// list reads every page. It numbers the pages itself, so that no answer can send the token elsewhere.
func list[T any](ctx context.Context, c *client, path string) ([]T, error) {
	var all []T
	for page := 1; page <= maxPages; page++ {
		items, header, err := call[[]T](ctx, c, request{method: http.MethodGet, path: fmt.Sprintf("%s?per_page=100&limit=50&page=%d", path, page)})
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		total, _ := strconv.Atoi(header.Get("X-Total-Count")) // Gitea sends this, and not always a link
		if len(items) == 0 || len(all) >= total && !strings.Contains(header.Get("Link"), `rel="next"`) {
			return all, nil
		}
	}
	return nil, fmt.Errorf("GET %s: more than %d pages", path, maxPages)
}

// write sends a JSON body and returns the ID of what it made or changed.
func write[T any](ctx context.Context, c *client, r request, body T) (int64, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	r.body, r.accumulates = encoded, r.accumulates || r.method == http.MethodPost
	made, _, err := call[struct{ ID int64 }](ctx, c, r)
	return made.ID, err
}

// remove deletes something, which may be gone already.
func (c *client) remove(ctx context.Context, path string) error {
	err := c.do(ctx, request{method: http.MethodDelete, path: path}, func(*http.Response) error { return nil })
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// download reads an answer that is not JSON.
func (c *client) download(ctx context.Context, path, accept string) (data []byte, err error) {
	err = c.do(ctx, request{method: http.MethodGet, path: path, accept: accept}, func(answer *http.Response) (err error) {
		data, err = io.ReadAll(http.MaxBytesReader(nil, answer.Body, maxAnswer))
		return err
	})
	return data, err
}
