package fetch

import (
	"errors"
	"strings"
	"testing"
)

func routeThrough(specs []string, address string) (hop, error) {
	var proxies []Proxy
	for _, spec := range specs {
		proxies = append(proxies, Proxy{Spec: spec})
	}
	all, err := parseRoutes(proxies)
	if err != nil {
		return hop{}, err
	}
	parsed, err := parseURL(address)
	if err != nil {
		return hop{}, err
	}
	return all.resolve(parsed, true)
}

func TestRouting(t *testing.T) {
	specs := []string{
		"https://proxy.example.com/all/{host}",
		"https://github.com=https://proxy.example.com/github/",
		"https://github.com/team/ = https://team.example.com",
		"oci://registry.example.com=oci://proxy.example.com/mirror",
		"https://near.example.com=https://near.example.com",
	}
	for address, want := range map[string]string{
		"https://github.com/a/b.yaml":                     "https://proxy.example.com/github/a/b.yaml",
		"https://GitHub.com:443/a/b%2Fc?ref=v1":           "https://proxy.example.com/github/a/b%2Fc?ref=v1",
		"https://me:pw@github.com/a":                      "https://proxy.example.com/github/a",
		"https://github.com/team/x":                       "https://team.example.com/x",
		"https://github.com/teammate/x":                   "https://proxy.example.com/github/teammate/x",
		"https://github.com.example.org/x":                "https://proxy.example.com/all/github.com.example.org/x",
		"http://charts.example.com:8080/index.yaml":       "https://proxy.example.com/all/charts.example.com:8080/index.yaml",
		"https://proxy.example.com/helm/index.yaml":       "https://proxy.example.com/helm/index.yaml",
		"http://proxy.example.com/plain":                  "https://proxy.example.com/all/proxy.example.com/plain",
		"https://registry.example.com/v2/web/manifests/1": "https://proxy.example.com/v2/mirror/web/manifests/1",
		"https://near.example.com/x":                      "https://near.example.com/x",
	} {
		if got, err := routeThrough(specs, address); err != nil || got.url.String() != want {
			t.Errorf("%s goes to %v (%v), want %s", address, got.url, err, want)
		}
	}
	for _, address := range []string{"https://github.com/../admin", "https://github.com/%2e%2e/admin", "https://github.com/..%2Fadmin", "https://../admin", "ftp://github.com/x"} {
		if got, err := routeThrough(specs, address); err == nil {
			t.Errorf("%s goes to %v", address, got.url)
		}
	}
}

func TestAnUnmappedURLGivesTheLineToAdd(t *testing.T) {
	for address, line := range map[string]string{
		"https://raw.githubusercontent.com/a/b":         "https://raw.githubusercontent.com=https://proxy.example.com/PATH",
		"https://registry.example.com/v2/web/tags/list": "oci://registry.example.com=oci://proxy.example.com/PATH",
	} {
		_, err := routeThrough([]string{"https://github.com=https://me:pw@proxy.example.com/github"}, address)
		if !errors.Is(err, ErrUnmapped) || !strings.Contains(err.Error(), "add the line "+line+" ") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestBadProxySpecs(t *testing.T) {
	for _, spec := range []string{
		"", "proxy.example.com/{host}", "https://proxy.example.com", "https://{host}.example.com", "github.com=https://proxy.example.com",
		"https://github.com=", "=https://proxy.example.com", "https://github.com=https://proxy.example.com?x", "https://a.example.com/{host}=https://b.example.com",
		"https://a.example.com/{host},https://b.example.com/{host}",
		"https://a.example.com=https://p.example.com/a,https://b.example.com=https://p.example.com/b",
	} {
		if CheckProxy(spec) == nil {
			t.Errorf("%q is accepted", spec)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:pw@example.com/a?token=x&ref=v1&y":        "https://example.com/a?token=REDACTED&ref=v1&REDACTED",
		"https://me:p/w@example.com/a":                        "https://example.com/a",
		"https://a.example.com=https://me:p@w@b.example.com/": "https://a.example.com=https://b.example.com/",
		"me:pw@example.com/{host}":                            "example.com/{host}",
		"oci://example.com:5000/web@sha256:00":                "oci://example.com:5000/web@sha256:00",
		"git@github.com:a/b?ref=v1":                           "git@github.com:a/b?ref=v1",
	} {
		if got := Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

// FuzzProxySpec holds that whatever the spec and the URL, a request goes to the
// proxy or was exempt, and credentials go nowhere else.
func FuzzProxySpec(f *testing.F) {
	f.Add("https://proxy.example.com/{host}", "https://github.com/a/b?c=d")
	f.Add("https://github.com=https://me:p=w@proxy.example.com", "https://github.com//@other.example.com/")
	f.Add("oci://r.example.com/a=oci://127.0.0.1:5000/b", "https://r.example.com/v2/a/tags/list")
	f.Add("http://[::1]:80=http://[::1]", "http://[::1]/%2e")
	f.Fuzz(func(t *testing.T, spec, address string) {
		Redact(spec)
		to, err := routeThrough([]string{spec}, address)
		if err != nil {
			return
		}
		r, _ := parseRoute(spec)
		asked, _ := parseURL(address)
		switch {
		case to.proxied && origin(to.url) != origin(r.to):
			t.Errorf("went to %s, not to the proxy %s", to.url, r.to)
		case !to.proxied && (to.trusted || !r.isDirect() || origin(to.url) != origin(asked)):
			t.Errorf("went round the proxy to %s", to.url)
		}
	})
}
