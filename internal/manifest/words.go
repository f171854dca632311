package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

// escapedLetter matches, after the backslash, the escapes with which a quoted string can spell a name in ASCII.
var escapedLetter = regexp.MustCompile(`^(?:x|u00|U000000)(?i:2[d-f]|3\d|[46][1-9a-f]|[57][\da])`)

// MayHold reports whether parsing some YAML could give a string that holds the word. One that stands before
// /v is taken for the group of an apiVersion, and counts only if it has that slash itself.
func MayHold(text []byte, word string) bool {
	before, after, hasSlash := strings.Cut(word, "/")
	if before == "" {
		return true
	}
	for _, rest, found := bytes.Cut(text, []byte(before)); found; _, rest, found = bytes.Cut(rest, []byte(before)) {
		follows := func(more string) bool { return bytes.HasPrefix(rest, []byte(more)) }
		// JSON may escape a slash, and the path of a JSON patch must.
		if !hasSlash && !follows("/v") || hasSlash && (follows("/"+after) || follows(`\/`+after) || follows("~1"+after)) {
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
