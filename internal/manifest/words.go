package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

// escapedLetter matches the escapes with which a quoted string can spell a name in ASCII.
var escapedLetter = regexp.MustCompile(`^\\(?:x|u00|U000000)(?i:2[d-f]|3\d|[46][1-9a-f]|[57][\da])`)

// MayHold reports whether parsing some YAML could give a string that holds the word.
func MayHold(text []byte, word string) bool {
	if bytes.Contains(text, []byte(word)) {
		return true
	}
	for rest := text; ; rest = rest[1:] {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return len(rest) < len(text) && strings.Contains(word, "/") && bytes.Contains(text, []byte(strings.ReplaceAll(word, "/", `\/`)))
		}
		if rest = rest[i:]; len(rest) > 1 && strings.IndexByte("xuU", rest[1]) >= 0 && escapedLetter.Match(rest) {
			return true
		}
	}
}
