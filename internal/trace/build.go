package trace

import (
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Problem returns the line behind a problem that is in no resource: one of a file, or of a build that failed.
func (t *Tracer) Problem(d *deploy.Deployment, problem manifest.Problem) Answer {
	if problem.Line > 0 && problem.File == "" && problem.Clue != "" && d.Origin != nil {
		return t.inInlineValues(d, problem.Clue, problem.Line)
	}
	if problem.Line > 0 {
		return Answer{Place: problem.Place}
	}
	s := t.sourcesOf(d)
	best, found := s.valueEntry(problem.Path)
	switch {
	case found || problem.Clue == "":
	case problem.File == "" && d.Recipe.Flux != nil:
		best, found = s.fluxEntry(problem)
	case problem.File == "":
		best, found = s.downloadEntry(problem.Clue)
	default:
		if best, found = s.kustomizationEntry(problem); !found {
			best, found = s.quotedEntry(problem)
		}
	}
	if found {
		return s.place(best)
	}
	answer := t.Start(d)
	if problem.File != "" {
		answer.Place = finding.Place{File: problem.File, Line: 1}
	}
	answer.Approximate = true
	return answer
}

// kustomizationEntry finds the entry of a kustomization that is the problem's clue.
func (s *targetSources) kustomizationEntry(problem manifest.Problem) (candidate, bool) {
	for _, part := range s.sections(problem.File, kustomize.Settings) {
		for _, at := range part.entries() {
			if text := at.text(); text == problem.Clue || strings.HasSuffix(text, "="+problem.Clue) {
				return at.asValue(text, 0, true), true
			}
		}
	}
	return candidate{}, false
}

// downloadEntry finds the entry that names a download by its URL, or a chart by its name.
func (s *targetSources) downloadEntry(text string) (candidate, bool) {
	for _, at := range s.entries(func(one layer, part *section) bool {
		return (one.Role == kustomize.Settings || one.Role == kustomize.Patch || one.Name == recipeFile) && mentioning(text)(one, part)
	}) {
		if isChartName := at.step.Key == "name" || at.step.Key == "chartName"; at.text() == text && (strings.Contains(text, "/") || isChartName && at.role != kustomize.Patch && !isGenerator(at)) {
			return at.asValue(text, 0, true), true
		}
	}
	return candidate{}, false
}

func isGenerator(at *entry) bool {
	top := at.path()[0].Key
	return top == "configMapGenerator" || top == "secretGenerator"
}

// valueEntry finds the last layer that sets a Helm value.
func (s *targetSources) valueEntry(value manifest.Path) (best candidate, found bool) {
	for _, at := range s.entries(func(one layer, _ *section) bool {
		return len(value) > 0 && (one.Role == kustomize.Values || one.Role == kustomize.Settings)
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

// quotedEntry finds the text of the failing kustomization, or of a patch of its, that
// kustomize's message quotes. The longest such text says most.
func (s *targetSources) quotedEntry(failure manifest.Problem) (candidate, bool) {
	var found []candidate
	dir := path.Dir(failure.File)
	consider := func(c candidate) {
		switch {
		case len(c.needle) < 2:
		case strings.Contains(failure.Message, `"`+c.needle+`"`):
			c.score += 2 * fitsField
		case hasWord(failure.Message, c.needle):
			c.score += fitsField
		case !hasWord(failure.Clue, c.needle):
			return
		}
		if len(c.needle) >= 2 {
			c.score += len(c.needle)
			found = append(found, c)
		}
	}
	for _, at := range s.entries(func(one layer, _ *section) bool {
		return one.Role == kustomize.Settings && path.Dir(one.Name) == dir || one.Role == kustomize.Patch && s.index.Kustomization(dir).Reads(one.Name) ||
			one.Name == recipeFile && dir == path.Clean(s.target.Path)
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
