package manifest

import (
	"bytes"
	"regexp"
)

// escapedLetter matches the escapes with which a quoted string can spell a name in ASCII.
var escapedLetter = regexp.MustCompile(`\\(?:x|u00|U000000)(?i:2[d-f]|3\d|[46][1-9a-f]|[57][\da])`)

// MayHold reports whether parsing some YAML could give a string that holds the word.
func MayHold(text []byte, word string) bool {
	return bytes.Contains(text, []byte(word)) || bytes.IndexByte(text, '\\') >= 0 && escapedLetter.Match(text)
}
