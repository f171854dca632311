package trace

import (
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/render"
)

// Entry returns the line of a kustomization that names a file or folder.
func (t *Tracer) Entry(entry discover.BrokenEntry) Answer {
	for _, part := range t.sections(entry.File, kustomize.Settings) {
		for _, at := range part.spots() {
			if text := at.text(); text == entry.Entry || strings.HasSuffix(text, "="+entry.Entry) {
				return Answer{Place: finding.Place{File: entry.File, Line: at.valueAt.Line, Column: at.valueAt.Column}}
			}
		}
	}
	return Answer{Place: finding.Place{File: entry.File, Line: 1}, Approximate: true}
}

// Failure returns the line behind a render that failed.
func (t *Tracer) Failure(target *discover.Target, failure *render.Failure) Answer {
	if failure.File != "" {
		answer := Answer{Place: failure.Place, Approximate: failure.Line == 0}
		answer.Line = max(answer.Line, 1)
		return answer
	}
	s := t.subject(target)
	var best candidate
	found := false
	switch {
	case failure.Remote != remote.Ref{}:
		best, found = s.naming(failure.Remote)
	case len(failure.ValuePath) > 0:
		best, found = s.setting(failure.ValuePath)
	}
	if !found && failure.Dir != "" {
		best, found = s.quoted(failure)
	}
	if found {
		return s.place(best)
	}
	answer := t.Start(target)
	if file := kustomize.FileIn(t.Index.Tree, failure.Dir); failure.Dir != "" && file != "" {
		answer.Place = finding.Place{File: file, Line: 1}
	}
	answer.Approximate = true
	return answer
}

// naming finds the entry that names a download.
func (s *subject) naming(ref remote.Ref) (candidate, bool) {
	text := ref.URL + ref.Chart.Name
	for _, at := range s.spots(func(one layer, part *section) bool {
		return (one.Role == kustomize.Settings || one.Role == kustomize.Patch || one.Name == recipeFile) && mentioning(text)(one, part)
	}) {
		if isChartName := at.step.Key == "name" || at.step.Key == "chartName"; at.text() == text && (ref.URL != "" || isChartName && at.role != kustomize.Patch && !isGenerator(at)) {
			return at.asValue(text, 0, true), true
		}
	}
	return candidate{}, false
}

func isGenerator(at *spot) bool {
	top := at.path()[0].Key
	return top == "configMapGenerator" || top == "secretGenerator"
}

// setting finds the last layer that sets a Helm value.
func (s *subject) setting(value manifest.Path) (best candidate, found bool) {
	for _, at := range s.spots(func(one layer, _ *section) bool {
		return one.Role == kustomize.Values || one.Role == kustomize.Settings
	}) {
		path := at.path()
		if i := slices.IndexFunc(path, func(step manifest.Step) bool { return step.Key == "valuesInline" }); i >= 0 {
			path = path[i+1:]
		}
		if slices.Equal(path, value) && at.step.Key != "" {
			best, found = at.asKey(at.step.Key, 0), true
		} else if slices.Equal(path, value) || at.file == recipeFile && at.text() == value.String() {
			best, found = at.asValue(at.text(), 0, true), true
		}
	}
	return best, found
}

// quoted finds the text of the failing kustomization, or of a patch of its, that
// kustomize's message quotes. The longest such text says most.
func (s *subject) quoted(failure *render.Failure) (candidate, bool) {
	var found []candidate
	own := s.Index.Names(failure.Dir)
	consider := func(c candidate) {
		switch {
		case len(c.needle) < 2:
		case strings.Contains(failure.Message, `"`+c.needle+`"`):
			c.score += 2 * fitsField
		case hasWord(failure.Message, c.needle):
			c.score += fitsField
		case !hasWord(failure.Detail, c.needle):
			return
		}
		if len(c.needle) >= 2 {
			c.score += len(c.needle)
			found = append(found, c)
		}
	}
	for _, at := range s.spots(func(one layer, _ *section) bool {
		return one.Role == kustomize.Settings && path.Dir(one.Name) == failure.Dir || one.Role == kustomize.Patch && slices.Contains(own, one.Name) ||
			one.Name == recipeFile && failure.Dir == s.target.Path
	}) {
		switch {
		case at.step.Key == "kind" || at.step.Key == "apiVersion" || at.step.Key == "dir": // they are in every message
		case at.role == kustomize.Patch && at.kind == "" && at.keyAt != at.valueAt || at.removes:
			pointer := at.asKey(pointerTo(at.path()), 0)
			consider(pointer)
			if pointer.needle = path.Dir(pointer.needle); strings.HasSuffix(failure.Message, pointer.needle) {
				consider(pointer)
			}
		case at.role != kustomize.Patch || at.step.Key == "name" && at.parent != nil && at.parent.parent == nil:
			consider(at.asValue(at.text(), 0, true))
		}
		if at.role != kustomize.Patch && (strings.Contains(failure.Message, `field "`+at.step.Key+`"`) || strings.Contains(failure.Message, "."+at.step.Key+" of type")) {
			consider(at.asKey(at.step.Key, fitsField))
		}
	}
	if len(found) == 0 {
		return candidate{}, false
	}
	rank(found)
	return found[0], true
}
