package fix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
)

// outline is a file's lines, read by their indentation alone.
type outline []string

// move takes the entry on a line one level up or down, to the end of the map that it belongs in.
// It returns the new lines from the line numbered first on, counting from 0. They are as many as they replace.
func move(lines outline, at int, correction manifest.Correction) (first int, edited []string) {
	column := lines.keyColumn(at)
	if lines.indent(at) != column || !strings.HasPrefix(lines[at][column:], correction.From+":") {
		return 0, nil
	}
	start, end := lines.commentsAbove(at), lines.end(at)
	target := lines.parent(at)
	if correction.Action == manifest.MoveDown {
		target = lines.sibling(at, correction.To)
	}
	if target < 0 || !lines.opens(target, correction.To) {
		return 0, nil
	}
	insertAt, newColumn := lines.end(target), lines.keyColumn(target)
	isInPlace := insertAt == end || insertAt <= start && lines.nextContent(insertAt) == at
	if correction.Action == manifest.MoveDown {
		if newColumn = lines.innerColumn(target, isInPlace); newColumn < 0 {
			return 0, nil
		}
	}
	if isInPlace {
		insertAt = end
	}
	first, last := min(start, insertAt), max(end, insertAt)
	// In a template, the indentation does not tell under which condition a line stands.
	if slices.ContainsFunc(lines[first:min(lines.nextContent(last)+1, len(lines))], func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "{{") }) {
		return 0, nil
	}
	var entry []string
	for i := start; i < end; i++ {
		line := lines[i]
		if lines.indent(i) >= column && withoutCR(line) != "" {
			line = strings.Repeat(" ", newColumn) + line[column:]
		}
		entry = append(entry, line)
	}
	edited = slices.Concat(entry, lines[first:start])
	if insertAt >= end {
		edited = slices.Concat(lines[end:insertAt], entry)
	}
	for i := range edited {
		edited[i] = withoutCR(edited[i])
	}
	return first, edited
}

func (o outline) indent(i int) int { return len(o[i]) - len(strings.TrimLeft(o[i], " ")) }

// keyColumn is the indentation, with the dashes of list items counted in.
func (o outline) keyColumn(i int) int {
	rest := strings.TrimLeft(o[i], " ")
	for strings.HasPrefix(rest, "- ") {
		rest = strings.TrimLeft(rest[1:], " ")
	}
	return len(o[i]) - len(rest)
}

func (o outline) isItem(i int) bool {
	return o.keyColumn(i) > o.indent(i) || strings.TrimSpace(o[i]) == "-"
}

func (o outline) isComment(i int) bool { return strings.HasPrefix(strings.TrimSpace(o[i]), "#") }

func (o outline) isContent(i int) bool { return strings.TrimSpace(o[i]) != "" && !o.isComment(i) }

// nextContent returns the first line of content from a line on, or the number of lines.
func (o outline) nextContent(i int) int {
	for i < len(o) && !o.isContent(i) {
		i++
	}
	return i
}

// commentsAbove returns the first line of the comments that go with an entry.
func (o outline) commentsAbove(at int) int {
	start := at
	for start > 0 && o.isComment(start-1) && o.indent(start-1) == o.indent(at) {
		start--
	}
	return start
}

// end returns the line after the entry that starts on a line. An indented # counts in, as it may be a script's last line.
func (o outline) end(at int) int {
	column, end := o.keyColumn(at), at+1
	for i := end; i < len(o); i++ {
		switch indent := o.indent(i); {
		case strings.TrimSpace(o[i]) == "":
		case indent > column || indent == column && o.isItem(i):
			end = i + 1
		case !o.isComment(i):
			return end
		}
	}
	return end
}

// parent returns the line of the key that holds an entry, or -1.
func (o outline) parent(at int) int {
	for i := at - 1; i >= 0; i-- {
		if o.isContent(i) && o.keyColumn(i) < o.keyColumn(at) {
			return i
		}
	}
	return -1
}

// sibling returns the line of another key of an entry's map, or -1.
func (o outline) sibling(at int, key string) int {
	column := o.keyColumn(at)
	for _, step := range []int{-1, 1} {
		for i := at + step; i >= 0 && i < len(o) && !strings.HasPrefix(o[i], "---"); i += step {
			isOutside := o.isContent(i) && o.indent(i) < column
			// The first key of a list item is behind the dash.
			if (!isOutside || step < 0) && o.keyColumn(i) == column && o.opens(i, key) {
				return i
			}
			if isOutside {
				break
			}
		}
	}
	return -1
}

var nothingMore = regexp.MustCompile(`^(\s+#.*)?\s*$`)

// opens reports whether a line holds the key and no value, so that what is indented below it is its value.
func (o outline) opens(i int, key string) bool {
	rest, isKey := strings.CutPrefix(o[i][o.keyColumn(i):], key+":")
	return isKey && nothingMore.MatchString(rest)
}

// innerColumn returns where the keys under a key start, or -1 if it is in doubt that an entry belongs there.
// Only an entry that directly follows can be given to an empty map, or to the last of several items.
func (o outline) innerColumn(at int, follows bool) int {
	first, end := o.nextContent(at+1), o.end(at)
	if first >= end {
		if !follows {
			return -1
		}
		if parent := o.parent(at); parent >= 0 {
			return 2*o.keyColumn(at) - o.keyColumn(parent)
		}
		return o.keyColumn(at) + 2
	}
	column := o.keyColumn(first)
	for i := first + 1; i < end; i++ {
		if o.isItem(i) && o.isItem(first) && o.indent(i) == o.indent(first) {
			if column = o.keyColumn(i); !follows {
				return -1
			}
		}
	}
	return column
}
