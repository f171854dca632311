package diff

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/finding"
)

const (
	contextLines = 3
	// longestMatched bounds the text in which lines are matched, which takes quadratic time.
	longestMatched = 2000
)

// hunk shows a step as YAML: an added object whole, and of a changed one only the way to each field.
func hunk(s step, shown *screen) []string {
	if s.before == nil {
		return prefixed("+", "", yamlLines(shownWhole(s.after, shown)))
	}
	var lines []string
	var last path
	for _, e := range s.edits {
		if e.folded != "" {
			continue
		}
		parents, indent := e.path[:len(e.path)-1], ""
		for i, one := range parents {
			if i >= len(last) || !slices.Equal(last[:i+1], parents[:i+1]) {
				lines = append(lines, " "+indent+one.heading())
			}
			indent += "  "
		}
		lines, last = append(lines, e.lines(indent)...), parents
	}
	return lines
}

func (s segment) heading() string {
	switch {
	case !s.isItem:
		return s.key + ":"
	case s.key == "":
		return "- # item " + s.text
	}
	return "- " + s.key + ": " + s.text
}

func (e edit) lines(indent string) []string {
	own := e.path[len(e.path)-1]
	printed := func(v value) []string {
		switch {
		case !v.isSet:
			return nil
		case own.isItem:
			return yamlLines([]any{v.shown})
		}
		return yamlLines(map[string]any{own.key: v.shown})
	}
	before, after := printed(e.before), printed(e.after)
	if e.action == finding.Reordered {
		before[0], after[0] = before[0]+" # in another order", after[0]+" # in another order"
	}
	// Hidden values look the same.
	if len(before) < 2 || len(after) < 2 || slices.Equal(before, after) {
		return slices.Concat(prefixed("-", indent, before), prefixed("+", indent, after))
	}
	return matched(indent, before, after)
}

// matched shows the lines that differ, with a few around them. The first line names the field, so it always stays.
func matched(indent string, before, after []string) (lines []string) {
	if before[0] == after[0] {
		lines, before, after = prefixed(" ", indent, before[:1]), before[1:], after[1:]
	}
	gap := prefixed(" ", indent, []string{"  …"})
	for len(before) > longestMatched && len(after) > contextLines && slices.Equal(before[:contextLines+1], after[:contextLines+1]) {
		before, after = before[1:], after[1:]
	}
	if len(before) > longestMatched*4 || len(after) > longestMatched*4 {
		return slices.Concat(lines, gap, prefixed("-", indent, before), prefixed("+", indent, after))
	}
	for _, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(contextLines) {
		if group[0].I1 > 0 {
			lines = append(lines, gap...)
		}
		for _, part := range group {
			if part.Tag == 'e' {
				lines = append(lines, prefixed(" ", indent, before[part.I1:part.I2])...)
			} else {
				lines = slices.Concat(lines, prefixed("-", indent, before[part.I1:part.I2]), prefixed("+", indent, after[part.J1:part.J2]))
			}
		}
	}
	return lines
}

func yamlLines[T any](value T) []string {
	text, _ := yaml.Marshal(value) // it came from JSON or YAML
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func prefixed(sign, indent string, lines []string) []string {
	marked := make([]string, len(lines))
	for i, line := range lines {
		marked[i] = sign + indent + line
	}
	return marked
}
