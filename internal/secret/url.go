package secret

import (
	"regexp"
	"strings"
)

var (
	urlInText       = regexp.MustCompile(`[a-zA-Z][\w+.-]*://[^\s"]+`)
	dottedHost      = regexp.MustCompile(`^(?:(?:[\w-]+\.)+[a-zA-Z]{2,}|\d+\.\d+\.\d+\.\d+)(?:$|[^\w.@-])`)
	hostAndPort     = regexp.MustCompile(`^(?:\[.*\]|[^:]*)(?::\d+)?$`)
	queryCredential = regexp.MustCompile(`(?i)([?&][\w-]*(?:token|key|secret|password|sig|signature)=)([^&#']+)`)
)

// UserLength returns how much of what follows a URL's "://" is the user and password, with their "@".
// It goes by the text alone, as an unescaped "@" or "/" in a password misleads a parser.
func UserLength(rest string) int {
	authority, _, _ := strings.Cut(rest, "/")
	if !strings.Contains(authority, ":") {
		return strings.LastIndexByte(authority, '@') + 1
	}
	last := -1
	for at := strings.LastIndexByte(rest, '@'); at >= 0; at = strings.LastIndexByte(rest[:at], '@') {
		if dottedHost.MatchString(rest[at+1:]) {
			return at + 1
		}
		if last < 0 && !strings.HasPrefix(rest[at+1:], "sha256:") {
			last = at
		}
	}
	if !strings.Contains(authority, "@") && hostAndPort.MatchString(authority) {
		return 0
	}
	return last + 1
}

// mapPasswords puts visit's result in place of each credential in the text's URLs.
func mapPasswords(text string, visit func(password string) string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlInText.ReplaceAllStringFunc(text, func(address string) string {
		parts := strings.Split(address, "://") // a proxy's URL may hold another
		for i := 1; i < len(parts); i++ {
			at := UserLength(parts[i]) - 1
			if at <= 0 {
				continue
			}
			if user, password, found := strings.Cut(parts[i][:at], ":"); found && !looksRandom(user, 16) {
				parts[i] = user + ":" + visit(password) + parts[i][at:]
			} else if found || strings.HasSuffix(parts[i-1], "http") || strings.HasSuffix(parts[i-1], "https") { // the user is a token
				parts[i] = visit(parts[i][:at]) + parts[i][at:]
			}
		}
		return queryCredential.ReplaceAllStringFunc(strings.Join(parts, "://"), func(parameter string) string {
			name, value, _ := strings.Cut(parameter, "=")
			if value == "REDACTED" {
				return parameter
			}
			return name + "=" + visit(value)
		})
	})
}
