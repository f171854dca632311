package trace

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/kustomize"
)

// answerTo gives the confirmed candidate's place or, failing that, the nearest one known.
func (s *targetSources) answerTo(q *fieldSearch) Answer {
	if q.confirmed != nil {
		answer := s.place(*q.confirmed)
		answer.Approximate = answer.Approximate || !q.confirmed.isWhole
		answer.IsValue = !answer.Approximate && !q.seeksKey && slices.Equal(q.at, q.Path) && q.text != ""
		return answer
	}
	answer := s.nearest(q)
	answer.Approximate = true
	return answer
}

func (s *targetSources) place(c candidate) Answer {
	if one, isCopy := s.copies[c.file]; isCopy {
		return Answer{Place: s.inHolder(s.target, one.Field).Place, Approximate: true}
	}
	if c.file != recipeFile {
		return Answer{File: c.file, Line: c.Line, Column: c.Column}
	}
	if answer, found := s.inFluxOrigin(c); found {
		return answer
	}
	return s.inOrigin(s.target, c.entry.path(), c.needle, c.Position == c.entry.keyAt && c.entry.step.Key == c.needle)
}

func (s *targetSources) nearest(q *fieldSearch) Answer {
	if len(q.candidates) > 0 && q.candidates[0].score >= fitsPart {
		return s.place(q.candidates[0])
	}
	// The field, or the nearest one above it, in the resource's own document or template.
	for above := *q; len(above.at) > 0; above.at = above.at[:len(above.at)-1] {
		above.Path = above.at
		if c := s.container(&above); c != nil {
			return s.place(*c)
		}
		above.seeksKey, above.text = true, lastStep(above.at).Key
		if lines := s.inText(&above); len(lines) > 0 && q.Item.Template != "" {
			rank(lines)
			return s.place(lines[0])
		}
	}
	if q.Item.Template != "" {
		return Answer{File: q.Item.Template, Line: 1}
	}
	for _, at := range s.entries(func(one layer, _ *section) bool { return one.Role == kustomize.Settings }) {
		if path := at.path(); len(path) == 3 && isGenerator(at) && at.step.Key == "name" &&
			strings.HasPrefix(strings.ToLower(path[0].Key), strings.ToLower(q.Item.Kind)) && strings.Contains(q.Item.Name, at.text()) {
			return s.place(at.asKey("", 0))
		}
	}
	return s.remoteEntry()
}

// remoteEntry is the line by which unknown content comes into the target, or else the target's own start.
func (s *targetSources) remoteEntry() Answer {
	if len(s.inputs.Remote) > 0 {
		if c, found := s.downloadEntry(s.inputs.Remote[0].URL + s.inputs.Remote[0].Chart.Name); found {
			return s.place(c)
		}
	}
	return s.Start(s.target)
}

// Start returns the place that stands for a whole target.
func (t *Tracer) Start(target *deploy.Deployment) Answer {
	file := target.Path
	switch {
	case target.Recipe.Source != nil:
		return t.pin(target)
	case target.Recipe.Flux != nil:
		return t.Origin(target)
	case target.Recipe.Kustomize != nil && kustomize.FileIn(t.index.Tree, target.Path) != "":
		file = kustomize.FileIn(t.index.Tree, target.Path)
	case target.Origin != nil:
		return t.Origin(target)
	case target.Recipe.Helm != nil:
		file = strings.TrimPrefix(target.Path+"/Chart.yaml", "./")
	}
	return Answer{File: file, Line: 1}
}
