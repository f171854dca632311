package manifest

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapedLetter matches, after the backslash, the escapes with which a quoted string can spell a name in ASCII.
var escapedLetter = regexp.MustCompile(`^(?:x|u00|U000000)(?i:2[d-f]|3\d|[46][1-9a-f]|[57][\da])`)

// MayHold reports whether parsing some YAML could give a string that is the word or, if that has a slash, holds it.
func MayHold(text []byte, word string) bool {
	before, after, hasSlash := strings.Cut(word, "/")
	if before == "" {
		return true
	}
	for _, rest, found := bytes.Cut(text, []byte(before)); found; _, rest, found = bytes.Cut(rest, []byte(before)) {
		follows := func(more string) bool { return bytes.HasPrefix(rest, []byte(more)) }
		// Service is not ServiceAccount, and a CRD's group is not the start of an apiVersion.
		goesOn := len(rest) > 0 && (unicode.IsLetter(rune(rest[0])) && rest[0] < utf8.RuneSelf || follows("/v"))
		// JSON may escape a slash, and the path of a JSON patch must.
		if !hasSlash && !goesOn || hasSlash && (follows("/"+after) || follows(`\/`+after) || follows("~1"+after)) {
			return true
		}
	}
	return hasEscapedLetter(text)
}

func hasEscapedLetter(text []byte) bool {
	for _, rest, found := bytes.Cut(text, []byte(`\`)); found; _, rest, found = bytes.Cut(rest, []byte(`\`)) {
		if len(rest) > 0 && strings.IndexByte("xuU", rest[0]) >= 0 && escapedLetter.Match(rest) {
			return true
		}
	}
	return false
}
