package fetch

import "strings"

// Redact makes a URL, or a proxy spec, fit to print: it drops user names and
// passwords, and hides the query but for a git ref. It works on the text alone,
// because a URL that does not parse can hold a password too.
func Redact(text string) string {
	parts := strings.Split(text, "://")
	if user, rest, found := strings.Cut(parts[0], "@"); found && strings.Contains(user, ":") && !strings.Contains(user, "/") {
		parts[0] = rest // The scheme was left out.
	}
	for i := 1; i < len(parts); i++ {
		authority, _, _ := strings.Cut(parts[i], "/")
		at := strings.LastIndex(authority, "@")
		if _, port, _ := strings.Cut(authority, ":"); at < 0 && strings.Trim(port, "0123456789") != "" {
			// Not a port, so a password with a slash in it.
			at = strings.LastIndex(parts[i], "@")
		}
		parts[i] = parts[i][at+1:]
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
