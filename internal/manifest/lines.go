package manifest

import (
	"bytes"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// lineCounter turns the parser's positions in a chunk into positions in its file. Lines are
// counted as git and forges count them, by LF alone; the parser also breaks at CR, NEL, LS and PS.
type lineCounter struct {
	// rest is the text from the parser's line parserLine on, or empty if only LF and CR LF break its lines.
	rest       []byte
	parserLine int
	// line is where rest starts in the file, after as many characters as indent says.
	line, indent int
}

func newLineCounter(c Chunk) *lineCounter {
	counter := &lineCounter{parserLine: 1, line: max(c.Line, 1)}
	count := func(mark string) int { return bytes.Count(c.Text, []byte(mark)) }
	if count("\r")-count("\r\n")+count("\u0085")+count("\u2028")+count("\u2029") > 0 {
		counter.rest = c.Text
	}
	return counter
}

// position must be asked about lines in their order.
func (l *lineCounter) position(line, column int) Position {
	for l.parserLine < line && len(l.rest) > 0 {
		character, size := utf8.DecodeRune(l.rest)
		l.rest, l.indent = l.rest[size:], l.indent+1
		switch character {
		case '\n':
			l.parserLine, l.line, l.indent = l.parserLine+1, l.line+1, 0
		case '\r':
			if !bytes.HasPrefix(l.rest, []byte("\n")) {
				l.parserLine++
			}
		case '\u0085', '\u2028', '\u2029':
			l.parserLine++
		}
	}
	return Position{l.line + line - l.parserLine, l.indent + column}
}

func (l *lineCounter) renumber(node *yaml.Node) {
	at := l.position(node.Line, node.Column)
	node.Line, node.Column = at.Line, at.Column
	for _, child := range node.Content {
		l.renumber(child)
	}
}
