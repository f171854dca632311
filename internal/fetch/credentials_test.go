package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func echoAuthorization(w http.ResponseWriter, r *http.Request) {
	answer(200, "got "+r.Header.Get("Authorization"))(w, r)
}

func redirectTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, address, http.StatusFound) }
}

func TestCredentialsGoOnlyToATrustedProxy(t *testing.T) {
	echo := serve(t, echoAuthorization)
	redirecting := serve(t, redirectTo(echo.URL+"/signed"))
	direct := Proxy{Spec: echo.URL + "=" + echo.URL}
	withUser := func(s *server) Proxy { return Proxy{Spec: strings.Replace(s.URL, "//", "//me:pw@", 1) + "/{host}"} }
	for name, c := range map[string]struct {
		options   Options
		url, want string
	}{
		"bearer":                {Options{Proxies: echo.proxy(), Token: "t"}, upstream, "Bearer t"},
		"basic":                 {Options{Proxies: echo.proxy(), Username: "me", Password: "pw"}, upstream, "Basic bWU6cHc="},
		"in the proxy's URL":    {Options{Proxies: []Proxy{withUser(echo)}}, upstream, "Basic bWU6cHc="},
		"already on the proxy":  {Options{Proxies: echo.proxy(), Token: "t"}, echo.URL + "/charts/index.yaml", "Bearer t"},
		"no proxy":              {Options{Token: "t"}, echo.URL, ""},
		"the file's proxy":      {Options{Proxies: []Proxy{{Spec: echo.URL + "/{host}", FromFile: true}}, Token: "t"}, upstream, ""},
		"on the file's proxy":   {Options{Proxies: []Proxy{{Spec: echo.URL + "/{host}", FromFile: true}}, Token: "t"}, echo.URL + "/x", ""},
		"an exempt host":        {Options{Proxies: append(redirecting.proxy(), direct), Token: "t"}, echo.URL + "/x", ""},
		"a redirect":            {Options{Proxies: append(redirecting.proxy(), direct), Token: "t"}, upstream, ""},
		"a redirect, URL's own": {Options{Proxies: []Proxy{withUser(redirecting), direct}}, upstream, ""},
	} {
		t.Run(name, func(t *testing.T) {
			wantContent(t, newClient(t, c.options), Request{URL: c.url, FromCheckout: true}, "got "+c.want)
		})
	}
}

func TestARedirectDoesNotLeaveTheProxies(t *testing.T) {
	elsewhere := serve(t, echoAuthorization)
	proxy := serve(t, redirectTo(elsewhere.URL+"/blob?signature=hunter2"))
	c := newClient(t, Options{Proxies: []Proxy{{Spec: "https://upstream.example.com=" + proxy.URL}}})
	wantError(t, c, crds(), "redirected to "+elsewhere.URL+"/blob?signature=REDACTED", "add the line "+elsewhere.URL+"=")
	wantRequests(t, elsewhere, 0)
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	talkative := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		answer(403, "refused "+r.Header.Get("Authorization")+password)(w, r)
	})
	closed := serve(t, nil)
	closed.Close()
	for _, proxy := range []*server{talkative, closed} {
		for _, options := range []Options{
			{Proxies: proxy.proxy(), Token: "hunter2"},
			{Proxies: proxy.proxy(), Username: "me", Password: "hunter2"},
			{Proxies: []Proxy{{Spec: strings.Replace(proxy.URL, "//", "//me:hunter2@", 1) + "/{host}"}}},
		} {
			_, err := newClient(t, options).Get(t.Context(), Request{URL: "https://me:hunter2@upstream.example.com/x?token=hunter2"})
			if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "refused B") {
				t.Errorf("got %v", err)
			}
		}
	}
}

func TestOnlyATrustedProxyIsQuoted(t *testing.T) {
	internal := serve(t, answer(403, "private words"))
	_, err := newClient(t, Options{}).Get(t.Context(), Request{URL: internal.URL, FromCheckout: true})
	if err == nil || strings.Contains(err.Error(), "private words") {
		t.Errorf("got %v", err)
	}
}

// The resolver and the dialer are stand-ins, so nothing is sent to these addresses.
func TestTheCheckoutDoesNotReachLinkLocalAddresses(t *testing.T) {
	redirecting := serve(t, redirectTo("http://169.254.169.254/"))
	for name, c := range map[string]struct {
		proxies []Proxy
		request Request
	}{
		"IPv4":             {nil, Request{URL: "http://169.254.169.254/", FromCheckout: true}},
		"IPv6":             {nil, Request{URL: "http://[fe80::1%25eth0]/", FromCheckout: true}},
		"IPv4 in IPv6":     {nil, Request{URL: "http://[::ffff:169.254.169.254]/", FromCheckout: true}},
		"IPv6 metadata":    {nil, Request{URL: "http://[fd00:ec2::254]/", FromCheckout: true}},
		"a name":           {nil, Request{URL: "http://mixed.example.com/", FromCheckout: true}},
		"a redirect":       {nil, Request{URL: redirecting.URL}},
		"the file's proxy": {[]Proxy{{Spec: "http://169.254.169.254/{host}", FromFile: true}}, crds()},
		"an exempt host":   {[]Proxy{{Spec: "http://169.254.1.1=http://169.254.1.1"}}, Request{URL: "http://169.254.1.1/", FromCheckout: true}},
	} {
		t.Run(name, func(t *testing.T) {
			// newClient's dialer fails the test for any address but loopback, and opens nothing.
			client := newClient(t, Options{Proxies: c.proxies})
			client.network.lookup = func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.169.254")}, nil
			}
			wantError(t, client, c.request, "link-local")
		})
	}
}

func TestTheAddressCheckedIsTheAddressDialled(t *testing.T) {
	c := newClient(t, Options{})
	answers := []string{"192.0.2.1", "169.254.169.254"}
	c.network.lookup = func(context.Context, string) ([]netip.Addr, error) {
		ip := netip.MustParseAddr(answers[0])
		answers = answers[1:]
		return []netip.Addr{ip}, nil
	}
	var dialled []string
	c.network.connect = func(_ context.Context, _, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return nil, errors.New("a stand-in")
	}
	must(t, c.network.refuseLinkLocal(t.Context(), "shifting.example.com"))
	if _, err := c.network.dial(t.Context(), "tcp", "shifting.example.com:80"); err == nil || !slices.Equal(dialled, []string{"192.0.2.1:80"}) {
		t.Errorf("dialled %v: %v", dialled, err)
	}
}

func TestARegistryTokenStaysWithTheRegistry(t *testing.T) {
	storage := serve(t, echoAuthorization)
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(200, `{"access_token":"`+r.URL.Query().Get("scope")+`"}`)(w, r)
	})
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer repository:web:list,pull" {
			redirectTo(storage.URL)(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+issuer.URL+`",service="x",scope="repository:web:list,pull"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	wantContent(t, newClient(t, Options{}), Request{URL: registry.URL + "/v2/web/blobs/x", Registry: true}, "got ")
	wantError(t, newClient(t, Options{}), Request{URL: registry.URL + "/v2/web/blobs/x"}, "401")
}
