package report

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// commandOrWord splits a message, in which a command stands between backticks.
var commandOrWord = regexp.MustCompile("`([^`]+)`([,.;]?)(?:\\s|$)|\\S+")

// Prose gives text as Markdown that does nothing but show it. Ordinary words
// stay as they are and all others go into code spans, the one place where
// forges neither mention, link nor format. It must not start a line.
func Prose(text string) string {
	var parts, odd []string
	flush := func() {
		if len(odd) > 0 {
			parts, odd = append(parts, code(strings.Join(odd, " "))), nil
		}
	}
	for _, match := range commandOrWord.FindAllStringSubmatch(text, -1) {
		if word, command := match[0], match[1]; command != "" {
			flush()
			parts = append(parts, code(command)+match[2])
		} else if isOrdinary(word) {
			flush()
			parts = append(parts, word)
		} else {
			odd = append(odd, word)
		}
	}
	flush()
	return strings.Join(parts, " ")
}

// isOrdinary accepts a word or a number, with the punctuation of a sentence around it.
func isOrdinary(word string) bool {
	core := strings.TrimRight(strings.TrimLeft(word, `"'(`), `"'),.;:?`)
	if strings.Trim(core, "0123456789abcdefABCDEF") == "" && (core == "" || len(core) >= 7) {
		return false // it could be taken for a commit
	}
	if strings.Trim(core, "0123456789") == "" {
		return true
	}
	return !strings.Contains(core, "--") && !strings.ContainsFunc(core, func(r rune) bool {
		return !unicode.IsLetter(r) && r != '-' && r != '\''
	})
}

// code puts text in a code span that it cannot close.
func code(text string) string {
	text = inline(text)
	if !strings.Contains(text, "`") && strings.TrimSpace(text) != "" {
		return "`" + text + "`"
	}
	ticks := backticks(text, 1)
	return ticks + " " + text + " " + ticks
}

// backticks gives a run of at least so many backticks that is longer than any in text.
func backticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		if text[i] != '`' {
			run = 0
			continue
		}
		run++
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// EscapePath makes a file's name safe as the path of a URL, in Markdown too.
func EscapePath(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(url.QueryEscape(name), "+", "%20"), "%2F", "/")
}

// shellLine joins arguments so that a POSIX shell splits them again.
func shellLine(arguments []string) string {
	quoted := make([]string, len(arguments))
	for i, argument := range arguments {
		quoted[i] = argument
		if argument == "" || strings.ContainsFunc(argument, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./=:,@+%", r)
		}) {
			quoted[i] = "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
