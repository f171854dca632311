package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

// escapedLetter matches the escapes with which a quoted string can spell a name in ASCII.
var escapedLetter = regexp.MustCompile(`\\(?:x|u00|U000000)(?i:2[d-f]|3\d|[46][1-9a-f]|[57][\da])`)

// MayHold reports whether parsing some YAML could give a string that holds the word.
func MayHold(text []byte, word string) bool {
	if bytes.Contains(text, []byte(word)) {
		return true
	}
	return bytes.IndexByte(text, '\\') >= 0 && (escapedLetter.Match(text) || strings.Contains(word, "/") && bytes.Contains(text, []byte(strings.ReplaceAll(word, "/", `\/`))))
}
