package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// largestSearched bounds the text that is parsed again and again to find an error's line.
const largestSearched = 1 << 20

// syntaxFault explains a parser's error.
func (c Chunk) syntaxFault(err error) *Problem {
	if errors.Is(err, errTooManyNodes) {
		return &Problem{Severity: finding.Error, Rule: finding.Limit, Line: c.Line, Message: err.Error()}
	}
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if place, rest, found := strings.Cut(message, ": "); found && strings.HasPrefix(place, "line ") {
		line, _ = strconv.Atoi(place[len("line "):])
		message, line = rest, newLineCounter(Chunk{Text: c.Text}).position(line, 0).Line
	}
	if len(c.Text) <= largestSearched {
		line = c.firstFailingLine(err)
	}
	fault := &Problem{Severity: finding.Error, Rule: finding.Syntax, Line: c.Line + line - 1, Message: "not valid YAML: " + message}
	// A stray character often shows only on the line after its own.
	lines := bytes.SplitN(c.Text, []byte("\n"), line+1)
	near := string(bytes.Join(lines[min(max(line-2, 0), len(lines)):min(line, len(lines))], []byte("\n")))
	switch conflict := bytes.Index(c.Text, []byte("\n<<<<<<< ")); {
	case conflict >= 0:
		fault.Line, fault.Message = c.Line+bytes.Count(c.Text[:conflict+1], []byte("\n")), "the file holds the markers of a merge conflict"
	case strings.Contains(message, "exceeded max depth"):
		fault.Rule, fault.Message = finding.Limit, tooDeep
	case strings.HasPrefix(message, "unknown anchor"): // it names the anchor, which may be a password
		fault.Message = "the alias has no anchor; quote a value that starts with *"
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		fault.Message += "; save the file as UTF-8"
	case strings.Contains(near, "\u00a0"):
		fault.Message += "; replace the no-break space on or above this line with an ordinary one"
	case strings.Contains("\n"+strings.ReplaceAll(near, " ", ""), "\n\t") && !bytes.HasPrefix(c.Text, []byte("{")):
		fault.Message += "; indent with spaces, not tabs"
	case strings.Contains(message, "did not find expected key"):
		fault.Message += "; check the indentation, and quote a value that starts with {{"
	}
	return fault
}

// firstFailingLine finds how much of the text gives the error. The parser
// itself names the start of the enclosing block, or no line at all.
func (c Chunk) firstFailingLine(err error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(c.Text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, sooner := Chunk{Text: c.Text[:ends[i]]}.decode()
		return sooner != nil && sooner.Error() == err.Error()
	})
}

// asJSON cuts a chunk of JSON values into chunks that YAML can read. kubectl
// reads JSON as such, so it takes several objects in a row, and two escapes that YAML lacks.
func (c Chunk) asJSON() (values []Chunk, isJSON bool) {
	escapes := regexp.MustCompile(`\\\\|\\/|(?i:\\ud[89ab]..\\ud[c-f]..)`)
	line, counted := c.Line, 0
	for decoder := json.NewDecoder(bytes.NewReader(c.Text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		if len(values) == MaxNodes {
			return nil, false
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(c.Text[counted:start], []byte("\n")), start
		values = append(values, Chunk{Line: line, Text: escapes.ReplaceAllFunc(value, func(escape []byte) []byte {
			var text string
			if escape[1] == '\\' || json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) != nil {
				return escape
			}
			return []byte(text)
		})})
	}
}
