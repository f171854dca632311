package fetch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// credentials maps an origin to the Authorization header that it gets.
type credentials map[string]string

// CheckCredentials says what is wrong with a value of the credentials setting, without quoting it.
func CheckCredentials(spec string) error { return credentials{}.add(spec) }

func (all credentials) add(spec string) error {
	host, secret, _ := strings.Cut(spec, "=")
	host, secret = strings.TrimRight(strings.TrimSpace(host), "/"), strings.TrimSpace(secret)
	homes := []string{host}
	if !IsURL(host) {
		// Only a loopback host gets its credentials over plain HTTP without asking for that.
		homes = []string{"https://" + strings.TrimPrefix(host, "oci://"), strings.TrimSuffix(RegistryURL(host), "/v2")}
	}
	header := "Bearer " + secret
	if user, password, isPair := strings.Cut(secret, ":"); isPair {
		header, secret = basic(user, password), password
	}
	for _, home := range homes {
		address, err := parseURL(home)
		switch {
		case err != nil || address.User != nil || address.Path != "" || strings.ContainsAny(host, "?#*"):
			return errors.New("want HOST=USER:PASSWORD or HOST=TOKEN, with no path after the host")
		case secret == "":
			return errors.New("want HOST=USER:PASSWORD or HOST=TOKEN, but the password or token is empty")
		case cmp.Or(all[origin(address)], header) != header:
			return fmt.Errorf("%s has two different lines", address.Host)
		}
		all[origin(address)] = header
	}
	return nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorization returns the header for a hop. It depends on where the hop
// leads, so no credentials follow a redirect or a mapping to another host.
func (c *Client) authorization(to hop) string {
	switch {
	case to.url.User != nil:
		password, _ := to.url.User.Password()
		return basic(to.url.User.Username(), password)
	case c.credentials[origin(to.url)] != "":
		return c.credentials[origin(to.url)]
	case to.trusted && c.options.Token != "":
		return "Bearer " + c.options.Token
	case to.trusted && c.options.Username != "":
		return basic(c.options.Username, c.options.Password)
	}
	return ""
}

// revealsCredentials reports whether text holds the token or the password of an Authorization header.
func revealsCredentials(text, header string) bool {
	scheme, token, _ := strings.Cut(header, " ")
	secret := token
	if decoded, err := base64.StdEncoding.DecodeString(token); scheme == "Basic" && err == nil {
		user, password, _ := strings.Cut(string(decoded), ":")
		secret = cmp.Or(password, user)
	}
	return token != "" && (strings.Contains(text, token) || strings.Contains(text, secret))
}
