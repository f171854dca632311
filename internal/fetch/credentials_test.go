package fetch

import (
	"context"
	"errors"
	"maps"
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

func TestCredentialsGoOnlyToTheirHost(t *testing.T) {
	echo := serve(t, echoAuthorization)
	redirecting := serve(t, redirectTo(echo.URL+"/signed"))
	direct := Proxy{Spec: echo.URL + "=" + echo.URL}
	host := strings.TrimPrefix(echo.URL, "http://")
	toItself := echo.URL + "=http://me:pw@" + host
	withUser := func(s *server) Proxy { return Proxy{Spec: strings.Replace(s.URL, "//", "//me:pw@", 1) + "/{host}"} }
	for name, c := range map[string]struct {
		options   Options
		url, want string
	}{
		"bearer":                 {Options{Proxies: echo.proxy(), Token: "t"}, upstream, "Bearer t"},
		"basic":                  {Options{Proxies: echo.proxy(), Username: "me", Password: "pw"}, upstream, "Basic bWU6cHc="},
		"in the proxy's URL":     {Options{Proxies: []Proxy{withUser(echo)}}, upstream, "Basic bWU6cHc="},
		"already on the proxy":   {Options{Proxies: echo.proxy(), Token: "t"}, echo.URL + "/charts/index.yaml", "Bearer t"},
		"no proxy":               {Options{Token: "t"}, echo.URL, ""},
		"the file's proxy":       {Options{Proxies: []Proxy{{Spec: echo.URL + "/{host}", FromFile: true}}, Token: "t"}, upstream, ""},
		"on the file's proxy":    {Options{Proxies: []Proxy{{Spec: echo.URL + "/{host}", FromFile: true}}, Token: "t"}, echo.URL + "/x", ""},
		"an exempt host":         {Options{Proxies: append(redirecting.proxy(), direct), Token: "t"}, echo.URL + "/x", ""},
		"a redirect":             {Options{Proxies: append(redirecting.proxy(), direct), Token: "t"}, upstream, ""},
		"a host's password":      {Options{Credentials: []string{host + "=me:pw"}}, echo.URL, "Basic bWU6cHc="},
		"a host's token":         {Options{Credentials: []string{echo.URL + "/=t=="}}, echo.URL, "Bearer t=="},
		"another scheme's":       {Options{Credentials: []string{"https://" + host + "=t"}}, echo.URL, ""},
		"another port's":         {Options{Credentials: []string{"127.0.0.1=t"}}, echo.URL, ""},
		"a redirect, host's own": {Options{Credentials: []string{redirecting.URL + "=t"}}, redirecting.URL, ""},
		"a mapped host's":        {Options{Proxies: echo.proxy(), Credentials: []string{"upstream.example.com=t"}}, upstream, ""},
		"a proxy's own line":     {Options{Proxies: echo.proxy(), Token: "all", Credentials: []string{host + "=t"}}, upstream, "Bearer t"},
		"mapped to itself":       {Options{Proxies: []Proxy{{Spec: toItself}}, Token: "t"}, echo.URL + "/x", "Basic bWU6cHc="},
		"by the file to itself":  {Options{Proxies: []Proxy{{Spec: toItself, FromFile: true}}}, echo.URL + "/x", ""},
		"a redirect, URL's own":  {Options{Proxies: []Proxy{withUser(redirecting), direct}}, upstream, ""},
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
	garbled := serve(t, redirectTo("http://me:hunter2@127.0.0.1:port/?token=hunter2"))
	closed := serve(t, nil)
	closed.Close()
	for _, proxy := range []*server{talkative, closed, garbled} {
		for _, options := range []Options{
			{Proxies: proxy.proxy(), Token: "hunter2"},
			{Proxies: proxy.proxy(), Credentials: []string{proxy.URL + "=me:hunter2"}},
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

func TestOnlyLoopbackGetsCredentialsOverPlainHTTPUnasked(t *testing.T) {
	all := credentials{}
	must(t, errors.Join(all.add("Git.Example.com:443=a"), all.add("oci://docker.io=b"), all.add("http://old.example.com=c")))
	want := credentials{
		"https://git.example.com": "Bearer a", "https://docker.io": "Bearer b", "https://registry-1.docker.io": "Bearer b", "http://old.example.com": "Bearer c",
	}
	if !maps.Equal(all, want) {
		t.Errorf("got %v", all)
	}
	if err := all.add("git.example.com=other"); err == nil {
		t.Error("a second line replaced the first")
	}
}

func TestTheFileIsToldThatItCannotGiveCredentials(t *testing.T) {
	options := Options{Proxies: []Proxy{{Spec: "https://a.example.com=https://me:pw@a.example.com", FromFile: true}}}
	warnings := listen(&options)
	newClient(t, options)
	wantWarning(t, warnings, "cannot give credentials for https://a.example.com;")
}

func TestARegistrysCredentialsAndItsTokenService(t *testing.T) {
	const login = "Basic bWU6cHc="
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		token := map[string]string{"": "anonymous", login: "private"}[r.Header.Get("Authorization")]
		answer(200, `{"token":"`+token+`"}`)(w, r)
	})
	challenging := func(challenge, accepted string) *server {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got == "" || accepted != "" && got != accepted {
				w.Header().Set("WWW-Authenticate", challenge)
				w.WriteHeader(http.StatusUnauthorized)
			}
			echoAuthorization(w, r)
		})
	}
	realm := func(s *server) string { return `Bearer realm="` + s.URL + `/token"` }
	open, private := challenging(realm(issuer), ""), challenging(realm(issuer), "Bearer private")
	indirect, basic := challenging(realm(serve(t, redirectTo(issuer.URL))), ""), challenging(`Basic realm="charts"`, login)
	signedIn := func(servers ...*server) *Client {
		var options Options
		for _, s := range servers {
			options.Credentials = append(options.Credentials, s.URL+"=me:pw")
		}
		return newClient(t, options)
	}
	blob := func(s *server) Request { return Request{URL: s.URL + "/v2/web/blobs/x", Registry: true} }

	wantContent(t, signedIn(private, issuer), blob(private), "got Bearer private")
	wantContent(t, signedIn(basic), blob(basic), "got "+login)
	wantError(t, signedIn(), blob(basic), "401", "add "+basic.URL+"=USER:PASSWORD to the credentials setting")
	// The registry's credentials do not go to the service that it names.
	wantContent(t, signedIn(open), blob(open), "got Bearer anonymous")
	wantError(t, signedIn(private), blob(private), "401", "its tokens come from "+strings.TrimPrefix(issuer.URL, "http://"))
	// Nor can a registry get a token for another host's credentials by naming that host.
	wantContent(t, signedIn(issuer), blob(open), "got Bearer anonymous")
	wantContent(t, signedIn(issuer), blob(indirect), "got Bearer anonymous")
}
