package trace

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// The bounds on probing: candidates tried for a question, and renders for a target.
const (
	maxTries   = 8
	maxRenders = 24
)

// mark is a candidate made recognisable.
type mark struct {
	candidate
	// marker is what will show in the field.
	marker string
	// searches are those that have it as their next candidate.
	searches []*fieldSearch
}

type prober struct {
	*targetSources
	renders int
}

// probe confirms candidates by rendering with them marked, best first.
// It leaves each search with the candidates that it could not rule out.
func (s *targetSources) probe(searches []*fieldSearch) {
	p := prober{targetSources: s}
	undecided := map[*fieldSearch][]candidate{}
	for try := 0; try < maxTries && p.renders < maxRenders; try++ {
		marks := nextMarks(searches)
		if len(marks) == 0 {
			break
		}
		for _, failed := range p.try(marks) {
			for _, q := range failed.searches {
				undecided[q] = append(undecided[q], failed.candidate)
			}
		}
	}
	for q, candidates := range undecided {
		q.candidates = append(candidates, q.candidates...)
	}
}

// nextMarks takes the next candidate of each open fieldSearch.
func nextMarks(searches []*fieldSearch) []*mark {
	type place struct {
		file, needle string
		manifest.Position
	}
	var marks []*mark
	byPlace := map[place]*mark{}
	for _, q := range searches {
		if q.confirmed != nil || q.IsMinor || len(q.candidates) == 0 {
			continue
		}
		next := q.candidates[0]
		q.candidates = q.candidates[1:]
		at := place{next.file, next.needle, next.Position}
		if byPlace[at] == nil {
			byPlace[at] = &mark{candidate: next, marker: fmt.Sprintf("zq%dz", len(marks))}
			if _, err := strconv.ParseFloat(next.needle, 64); err == nil {
				byPlace[at].marker = strconv.Itoa(61001 + len(marks)) // a number has to stay one
			}
			marks = append(marks, byPlace[at])
		}
		byPlace[at].searches = append(byPlace[at].searches, q)
	}
	return marks
}

// try renders with the marks in place, and returns those about which it learned nothing.
func (p *prober) try(marks []*mark) []*mark {
	if p.renders++; p.renders > maxRenders {
		return marks
	}
	edited, edits, unplaced := p.apply(marks)
	if len(unplaced) == len(marks) {
		return marks
	}
	output := p.variant(p.target, edited, edits)
	if output.Failed {
		if len(marks) == 1 {
			return marks
		}
		return slices.Concat(p.try(marks[:len(marks)/2]), p.try(marks[len(marks)/2:]))
	}
	marked := indexItems(output)
	for _, m := range marks {
		for _, q := range m.searches {
			if slices.ContainsFunc(marked.like(q.Item), func(item manifest.Item) bool { return q.shows(q.Item.Object, item.Object, q.at, m.marker) }) {
				q.confirmed = &m.candidate
			}
		}
	}
	return unplaced
}

// apply writes the marks into copies of their files.
func (p *prober) apply(marks []*mark) (edited recipe.Recipe, edits repo.Edits, unplaced []*mark) {
	files := map[string][][]byte{}
	// From right to left, so that one mark does not move another on its line.
	for _, m := range slices.SortedStableFunc(slices.Values(marks), func(a, b *mark) int { return b.Column - a.Column }) {
		if files[m.file] == nil {
			files[m.file] = bytes.Split(p.text(m.file), []byte("\n"))
		}
		if !m.writeInto(files[m.file]) {
			unplaced = append(unplaced, m)
		}
	}
	edited, edits = p.target.Recipe, repo.Edits{}
	for _, name := range slices.Sorted(maps.Keys(files)) { // the recipe comes before the copies in it
		text := bytes.Join(files[name], []byte("\n"))
		if one, isCopy := p.copies[name]; isCopy {
			edited = withCopy(edited, one, text)
		} else if name != recipeFile {
			edits[name] = repo.Edit{Data: text}
		} else if marked := (recipe.Recipe{}); yaml.Unmarshal(text, &marked) == nil && marked.Files == nil && (marked.Helm != nil || marked.Kustomize != nil) {
			edited = marked
		}
	}
	return edited, edits, unplaced
}

func (m *mark) writeInto(lines [][]byte) bool {
	needle, _, _ := strings.Cut(m.needle, "\n")
	// The text of a block starts on the line after its | or >.
	for line, column := m.Line, m.Column; line >= 1 && line <= min(m.Line+1, len(lines)); line, column = line+1, 1 {
		text := string(lines[line-1])
		from := min(max(column-1, 0), len(text))
		at := wordIndex(text[from:], needle)
		if m.entry != nil && m.entry.step.Key == needle && strings.HasPrefix(strings.TrimLeft(text[from:], `"'`), "/") {
			needle = escapePointer(needle)
			at = strings.LastIndex(text[from:], needle) // the last step of a JSON patch's path
		}
		if at < 0 {
			continue
		}
		rest := text[from+at:]
		if !strings.HasPrefix(m.marker, "zq") {
			rest = rest[len(needle):]
		}
		lines[line-1] = []byte(text[:from+at] + m.marker + rest)
		return true
	}
	return false
}

// shows reports whether the field holds the marker in the marked render.
func (q *fieldSearch) shows(before, marked any, rest manifest.Path, marker string) bool {
	if len(rest) == 0 {
		text, _ := scalarText(marked)
		return !q.seeksKey && strings.Contains(text, marker)
	}
	beforeNext, _ := rest[:1].Follow(before)
	if items, isList := marked.([]any); isList && rest[0].IsIndex {
		// A marked merge key makes a new item, and then indexes no longer correspond.
		if old, _ := before.([]any); len(old) == len(items) && rest[0].Index < len(items) {
			items = items[rest[0].Index : rest[0].Index+1]
		}
		return slices.ContainsFunc(items, func(item any) bool { return q.shows(beforeNext, item, rest[1:], marker) })
	}
	fields, _ := marked.(map[string]any)
	if q.seeksKey && len(rest) == 1 {
		return slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(key string) bool { return strings.Contains(key, marker) })
	}
	for key, value := range fields {
		// Another question's mark may be on a key along the way.
		if (key == rest[0].Key || strings.HasPrefix(key, "zq") && strings.HasSuffix(key, "z"+rest[0].Key)) && q.shows(beforeNext, value, rest[1:], marker) {
			return true
		}
	}
	return false
}
