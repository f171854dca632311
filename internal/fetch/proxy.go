package fetch

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const hostVariable = "{host}"

// Proxy is one value of the proxy setting.
type Proxy struct {
	// Spec is PREFIX=REPLACEMENT, or a URL with {host} in its path.
	Spec string
	// FromFile is set when the config file named it, and so the checkout did.
	FromFile bool
}

// route sends URLs that start with from, or all URLs if it is empty, to a proxy.
type route struct {
	from     string
	to       *url.URL
	fromFile bool
}

// routes are ordered from the longest prefix to the shortest.
type routes []route

// hop is where one request really goes.
type hop struct {
	url *url.URL
	// proxied is set on the way to a proxy, trusted if the checkout did not name it.
	proxied, trusted bool
	// authorization is the header that holds the credentials for url, if there are any.
	authorization string
}

// CheckProxy says what is wrong with a value of the proxy setting.
func CheckProxy(spec string) error {
	_, err := parseRoute(spec)
	return err
}

func parseRoutes(proxies []Proxy) (routes, error) {
	var all routes
	for _, proxy := range proxies {
		parsed, err := parseRoute(proxy.Spec)
		if err != nil {
			return nil, fmt.Errorf("proxy %q: %w", Redact(proxy.Spec), err)
		}
		parsed.fromFile = proxy.FromFile
		all = append(all, parsed)
	}
	slices.SortStableFunc(all, func(a, b route) int { return len(b.from) - len(a.from) })
	return all, nil
}

func parseRoute(spec string) (route, error) {
	usage := errors.New("want PREFIX=REPLACEMENT, as in https://github.com=https://proxy.example.com/github, " +
		"or a URL with {host} in its path, as in https://proxy.example.com/{host}")
	from, to, isPair := strings.Cut(spec, "=")
	if !isPair || !strings.Contains(to, "://") {
		// A password may hold an equals sign too.
		from, to, isPair = "", spec, false
	}
	proxy, err := parsePrefix(to)
	if err != nil || !isPair && !strings.Contains(proxy.Path, hostVariable) {
		return route{}, usage
	}
	if !isPair {
		return route{to: proxy}, nil
	}
	upstream, err := parsePrefix(from)
	if err != nil || upstream.User != nil || strings.Contains(from, hostVariable) {
		return route{}, usage
	}
	return route{from: location(upstream), to: proxy}, nil
}

func parsePrefix(text string) (*url.URL, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	if strings.ContainsAny(text, "?# \t") || strings.Count(text, "://") > 1 {
		return nil, errors.New("a prefix is one URL, with no query or fragment")
	}
	if strings.HasPrefix(text, "oci://") {
		text = RegistryURL(text)
	}
	return parseURL(text)
}

// resolve says where a request for address goes.
func (all routes) resolve(address *url.URL, isRegistry bool) (hop, error) {
	if len(all) == 0 {
		return hop{url: address}, nil
	}
	for _, r := range all {
		if rest, found := strings.CutPrefix(location(address), r.from); found && r.from != "" && (rest == "" || rest[0] == '/') {
			return r.apply(address, rest)
		}
	}
	for _, r := range all {
		if !r.isDirect() && origin(address) == origin(r.to) {
			onProxy := *address
			if onProxy.User == nil {
				onProxy.User = r.to.User
			}
			return hop{url: &onProxy, proxied: true, trusted: !r.fromFile}, nil
		}
	}
	if last := all[len(all)-1]; last.from == "" {
		return last.apply(address, address.EscapedPath())
	}
	return hop{}, all.unmapped(address, isRegistry)
}

// isDirect reports whether the route maps a prefix to itself, which exempts it.
func (r route) isDirect() bool { return r.from == location(r.to) }

func (r route) apply(address *url.URL, rest string) (hop, error) {
	if r.isDirect() && (r.to.User == nil || r.fromFile) {
		return hop{url: address}, nil
	}
	// The proxy would resolve these, and serve some other part of itself.
	steps := strings.FieldsFunc(address.Host+"/"+address.Path, func(c rune) bool { return c == '/' || c == '\\' || c == ';' })
	if slices.Contains(steps, "..") {
		return hop{}, errors.New(`a URL with ".." in it is not sent through a proxy`)
	}
	host := url.PathEscape(canonicalHost(address))
	mapped, err := parseURL(strings.ReplaceAll(location(r.to), url.PathEscape(hostVariable), host) + rest)
	if err != nil {
		return hop{}, err
	}
	mapped.User, mapped.RawQuery = r.to.User, address.RawQuery
	return hop{url: mapped, proxied: !r.isDirect(), trusted: !r.isDirect() && !r.fromFile}, nil
}

func (all routes) unmapped(address *url.URL, isRegistry bool) error {
	proxy := &url.URL{Scheme: "https", Host: "proxy.example.com"}
	if i := slices.IndexFunc(all, func(r route) bool { return !r.isDirect() }); i >= 0 {
		proxy = all[i].to
	}
	line := origin(address) + "=" + origin(proxy) + "/PATH"
	if isRegistry && strings.HasPrefix(address.Path, "/v2/") {
		line = "oci://" + address.Host + "=oci://" + proxy.Host + "/PATH"
	}
	return fmt.Errorf("%w; add the line %s to the proxy setting, or %s=%[3]s to go there directly", ErrUnmapped, line, origin(address))
}
