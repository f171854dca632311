package trace

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// The bounds on blaming edits: renders for a target, and the length of a file that is compared.
const (
	maxUndone   = 12
	maxCompared = 5000
)

// edit replaces the lines from start up to end, counted from 0, which used to read as before.
type edit struct {
	file       string
	start, end int
	before     []string
}

// CompareWith names the base of a change, so that among the lines that shape a value an edited one is blamed.
func (t *Tracer) CompareWith(base *inputs.Index, changed inputs.FileSet) {
	t.base, t.changed = base, changed
}

// blameEdits moves an answer from an untouched line to an edited line of a template, if the field is different without that edit.
func (s *targetSources) blameEdits(searches []*fieldSearch) {
	var edits []edit
	undoAll := repo.Edits{}
	for _, name := range s.trail.Templates {
		if s.changed.Has(name) {
			edits = append(edits, s.editsOf(name)...)
			undoAll[name] = repo.Edit{Data: s.base.Text(name)}
		}
	}
	open := slices.DeleteFunc(slices.Clone(searches), func(q *fieldSearch) bool {
		return len(edits) == 0 || q.IsMinor || s.trail.IsRandom || !q.answer.Approximate && s.isEdited(q.answer.Place)
	})
	if len(open) == 0 {
		return
	}
	// One render rules out the faults that owe nothing to the templates' edits.
	if old := s.variant(s.target, s.target.Recipe, undoAll); !old.Failed {
		before := indexItems(old)
		open = slices.DeleteFunc(open, func(q *fieldSearch) bool { return !q.differsIn(before) })
	}
	for i := 0; i < min(len(edits), maxUndone) && len(open) > 0; i++ {
		one, lines := edits[i], textLines(s.index.Text(edits[i].file))
		undone := strings.Join(slices.Concat(lines[:one.start], one.before, lines[one.end:]), "")
		without := indexItems(s.variant(s.target, s.target.Recipe, repo.Edits{one.file: {Data: []byte(undone)}}))
		open = slices.DeleteFunc(open, func(q *fieldSearch) bool {
			if !q.differsIn(without) {
				return false
			}
			line := slices.IndexFunc(lines[one.start:one.end], func(line string) bool { return hasWord(line, lastStep(q.at).Key) })
			*q.answer = Answer{File: one.file, Line: one.start + max(line, 0) + 1, Approximate: line < 0 && one.end-one.start > 1}
			return true
		})
	}
}

func (t *Tracer) isEdited(at finding.Place) bool {
	return t.changed.Has(at.File) && slices.ContainsFunc(t.editsOf(at.File), func(one edit) bool { return one.start < at.Line && at.Line <= one.end })
}

// editsOf lists the edits that leave a line to point at. Lines that were rewritten one for one count singly.
func (t *Tracer) editsOf(file string) []edit {
	return t.edits.Get(file, func() (edits []edit) {
		before, after := textLines(t.base.Text(file)), textLines(t.index.Text(file))
		if max(len(before), len(after)) > maxCompared {
			return []edit{{file, 0, len(after), before}}
		}
		for _, step := range difflib.NewMatcher(before, after).GetOpCodes() {
			switch {
			case step.Tag == 'e' || step.Tag == 'd':
			case step.I2-step.I1 != step.J2-step.J1:
				edits = append(edits, edit{file, step.J1, step.J2, before[step.I1:step.I2]})
			default:
				for i := range step.J2 - step.J1 {
					edits = append(edits, edit{file, step.J1 + i, step.J1 + i + 1, before[step.I1+i:][:1]})
				}
			}
		}
		return edits
	})
}

func textLines(text []byte) (lines []string) {
	for line := range bytes.Lines(text) {
		lines = append(lines, string(line))
	}
	return lines
}

// differsIn reports whether another render has the resource, but not with this value in the field.
func (q *fieldSearch) differsIn(other itemIndex) bool {
	items := other.like(q.Item)
	if len(items) == 0 && slices.Equal(q.at, manifest.Keys("metadata", "name")) {
		items = other.byTemplate[q.Item.Kind+" "+q.Item.Template]
	}
	value, steps := q.Path.Follow(q.Item.Object)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item manifest.Item) bool { return hasValue(item.Object, q.Path[:steps], value) })
}

// hasValue looks in every item of the lists on the way, as an edit may have moved them.
func hasValue(object any, path manifest.Path, value any) bool {
	if len(path) == 0 {
		return reflect.DeepEqual(object, value)
	}
	if items, isList := object.([]any); isList && path[0].IsIndex {
		return slices.ContainsFunc(items, func(item any) bool { return hasValue(item, path[1:], value) })
	}
	next, steps := path[:1].Follow(object)
	return steps == 1 && hasValue(next, path[1:], value)
}
