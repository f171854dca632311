package argocd

import (
	"regexp"
	"strings"
)

// matcher compiles a glob in which * crosses slashes and, with braces, {a,b} gives
// alternatives. A malformed one matches nothing. It becomes a regular expression
// because glob libraries backtrack, and these patterns come from the checkout.
func matcher(pattern string, braces bool) func(name string) bool {
	return compileGlob(pattern, braces, ".")
}

// segmentMatcher compiles a glob in which only ** crosses slashes.
func segmentMatcher(pattern string) func(name string) bool { return compileGlob(pattern, true, "[^/]") }

var globToken = regexp.MustCompile(`\[[^\]]+\]|\\.|\*\*|.`)

// compileGlob takes the expression for the characters that * and ? stand for.
func compileGlob(pattern string, braces bool, wild string) func(name string) bool {
	depth := 0
	expression := globToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "**":
			return ".*"
		case token == "*":
			return wild + "*"
		case token == "?":
			return wild
		case len(token) > 1 && token[0] == '[':
			return strings.Replace(token, "[!", "[^", 1)
		case token == "{" && braces:
			depth++
			return "(?:"
		case token == "," && depth > 0:
			return "|"
		case token == "}" && depth > 0:
			depth--
			return ")"
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	})
	compiled, err := regexp.Compile("^" + expression + "$")
	return func(name string) bool { return err == nil && compiled.MatchString(name) }
}
