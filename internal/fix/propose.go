// Package fix turns corrections into new source lines, keeps those that a trial confirms, and writes them.
//
// It edits text, never a parsed tree, so that comments, quoting and layout stay as they are. The same
// edit then serves in a manifest, in a template and in YAML that is written inside a string.
package fix

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// A fix is there to be read, so it is short.
const (
	longestLine = 400
	mostLines   = 100
)

// Propose returns the fix that makes a correction at a place, or nil if the text there is not what the
// correction expects. lines is the file cut at each LF.
func Propose(lines []string, at finding.Place, correction manifest.Correction) *finding.Fix {
	first := at.Line - 1
	if first < 0 || first >= len(lines) || len(lines[first]) > longestLine {
		return nil
	}
	var edited []string
	if correction.Action == manifest.MoveUp || correction.Action == manifest.MoveDown {
		first, edited = move(lines, first, correction)
	} else if line := rewrite(withoutCR(lines[first]), at.Column, correction); line != "" {
		edited = []string{line}
	}
	if len(edited) == 0 || len(edited) > mostLines || slices.ContainsFunc(edited, isUnreadable) {
		return nil
	}
	old := lines[first : first+len(edited)]
	for i := range edited {
		edited[i] += old[i][len(withoutCR(old[i])):]
	}
	return &finding.Fix{File: at.File, Line: first + 1, EndLine: first + len(old), Text: join(edited), Old: join(old)}
}

func withoutCR(line string) string { return strings.TrimSuffix(line, "\r") }

// join leaves out the last line break.
func join(lines []string) string { return withoutCR(strings.Join(lines, "\n")) }

// isUnreadable reports whether a line could look other than it is to whoever accepts the fix.
func isUnreadable(line string) bool {
	return len(line) > longestLine || strings.ContainsFunc(line, func(r rune) bool {
		return r == utf8.RuneError || r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	})
}

// rewrite corrects the scalar at a column of a line. It returns "" if it cannot.
func rewrite(line string, column int, correction manifest.Correction) string {
	characters := []rune(line)
	start := len(string(characters[:min(max(column-1, 0), len(characters))]))
	from, to := correction.From, correction.To
	if correction.Action == manifest.Quote {
		// A render has forgotten how the value was written: 1.10 and on have become 1.1 and true.
		from = line[start : start+strings.IndexAny(line[start:]+" ", " \t,]}")]
		scalar := &yaml.Node{Kind: yaml.ScalarNode, Value: from}
		scalar.Tag = scalar.ShortTag()
		value, err := manifest.Scalar(scalar)
		if _, isText := value.(string); isText || value == nil || err != nil {
			return ""
		}
		return line[:start] + `"` + from + `"` + line[start+len(from):]
	}
	at := find(line, start, from)
	if at < 0 {
		return ""
	}
	before, after := line[:at], line[at+len(from):]
	if correction.Action == manifest.Unquote {
		if at == 0 || after == "" || before[at-1] != after[0] || after[0] != '"' && after[0] != '\'' {
			return ""
		}
		return before[:at-1] + from + after[1:]
	}
	return before + to + after
}

// find returns where a word stands in the scalar that begins at start, or -1. The scalar
// may be quoted, and may hold more than the word, as the path of a JSON patch does.
func find(line string, start int, word string) int {
	isLetter := func(i int) bool {
		return i >= 0 && i < len(line) && (line[i] == '_' || unicode.IsLetter(rune(line[i])) || unicode.IsDigit(rune(line[i])))
	}
	for at := start; word != "" && at < len(line) && !strings.ContainsRune(" \t,", rune(line[at])); at++ {
		if strings.HasPrefix(line[at:], word) && !isLetter(at-1) && !isLetter(at+len(word)) {
			return at
		}
	}
	return -1
}
