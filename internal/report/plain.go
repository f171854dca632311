package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes text safe as one line of a log. Line breaks, control characters
// and the marks that start a runner's command are written out with a backslash.
func Plain(text string) string {
	text = inline(text)
	if rest := strings.TrimLeftFunc(text, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		return text[:len(text)-len(rest)] + `\` + rest
	}
	return text
}

// inline is Plain for text that does not start its line.
func inline(text string) string {
	if strings.ContainsFunc(text, isUnsafe) {
		var safe strings.Builder
		for _, r := range text {
			if isUnsafe(r) && r != utf8.RuneError {
				safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			} else {
				safe.WriteRune(r)
			}
		}
		text = safe.String()
	}
	// GitHub's runner obeys "##[" anywhere in a line, and Azure's "##vso[".
	return strings.ReplaceAll(strings.ReplaceAll(text, "##[", `##\[`), "##vso[", `##vso\[`)
}

// isUnsafe reports whether r could move the cursor, break the line or reorder it.
// Bytes that are not UTF-8 count too: 0x9b starts an escape sequence.
func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
