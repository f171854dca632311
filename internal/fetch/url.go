package fetch

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/kubevet/kubevet/internal/secret"
)

// IsURL reports whether text names a download rather than a file.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	// The parser's own error would quote the URL, password and all.
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("it is not an http:// or https:// URL")
	}
	return address, nil
}

func canonicalHost(address *url.URL) string {
	defaultPort := ":443"
	if address.Scheme == "http" {
		defaultPort = ":80"
	}
	return strings.TrimSuffix(strings.ToLower(address.Host), defaultPort)
}

func origin(address *url.URL) string { return address.Scheme + "://" + canonicalHost(address) }

// location is a URL without its user, query and fragment.
func location(address *url.URL) string { return origin(address) + address.EscapedPath() }

// redactURLs applies Redact to the URLs in a message that someone else wrote.
func redactURLs(message string) string {
	return regexp.MustCompile(`[^\s"]*(://|\?\w)[^\s"]*`).ReplaceAllStringFunc(message, Redact)
}

// Redact makes a URL, or a proxy spec, fit to print: it drops user names and
// passwords, and hides the query but for a git ref. It works on the text alone,
// because a URL that does not parse can hold a password too.
func Redact(text string) string {
	parts := strings.Split(text, "://")
	if user, rest, found := strings.Cut(parts[0], "@"); found && strings.Contains(user, ":") && !strings.Contains(user, "/") {
		parts[0] = rest // The scheme was left out.
	}
	for i := 1; i < len(parts); i++ {
		parts[i] = parts[i][secret.UserLength(parts[i]):]
	}
	address, query, hasQuery := strings.Cut(strings.Join(parts, "://"), "?")
	if !hasQuery {
		return address
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		name, _, hasValue := strings.Cut(parameter, "=")
		switch {
		case !hasValue:
			parameters[i] = "REDACTED"
		case name != "ref" && name != "version":
			parameters[i] = name + "=REDACTED"
		}
	}
	return address + "?" + strings.Join(parameters, "&")
}
