package trace

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

// inFluxOrigin finds the line behind a variable or a Helm value of the recipe: in the
// Kustomization or HelmRelease, or in the ConfigMap or Secret that it was taken from.
func (s *targetSources) inFluxOrigin(c candidate) (Answer, bool) {
	build, holder := s.target.Recipe.Flux, s.target.Origin.Holder
	if build == nil {
		return Answer{}, false
	}
	at, isKey := s.outerEntry(c.entry).path(), c.Position == c.entry.keyAt && c.entry.step.Key == c.needle
	ask := func(o *deploy.Object, field manifest.Path) (Answer, bool) {
		return s.field(o.Deployment, Question{Item: o.Item, Path: field, AtKey: isKey}), true
	}
	spec := manifest.Keys("spec")
	switch {
	case at.HasPrefix(manifest.Keys("flux", "release", "valuesInline")):
		return ask(holder, slices.Concat(spec.Key("values"), at[3:]))
	case at.HasPrefix(manifest.Keys("flux", "postBuild", "substitute")), at.HasPrefix(manifest.Keys("flux", "commonMetadata")), at.HasPrefix(manifest.Keys("flux", "images")):
		return ask(holder, slices.Concat(spec, at[1:]))
	case at.HasPrefix(manifest.Keys("flux", "postBuild", "from")) && len(at) == 6:
		if o := s.source(build.PostBuild.From[at[3].Index].Source); o != nil {
			key := c.entry.step.Key
			if c.entry.step.IsIndex { // one of the encrypted names
				key, isKey = c.needle, true
			}
			return ask(o, dataField(o, key))
		}
	case at.HasPrefix(manifest.Keys("flux", "release", "from")) && len(at) == 5:
		from := build.Release.From[at[3].Index]
		o := s.source(from.Source)
		if o == nil {
			break
		}
		if c.entry.step.Key != "sourceName" && from.TargetPath == "" {
			if answer, found := s.inValuesText(o, from.Key, c.entry, isKey); found {
				return answer, true
			}
		}
		isKey = from.TargetPath == ""
		return ask(o, dataField(o, from.Key))
	}
	return Answer{}, false
}

// outerEntry returns the entry of the recipe in whose text another is embedded, or else that entry itself.
func (s *targetSources) outerEntry(inner *entry) *entry {
	entries := s.layers[len(s.layers)-1].sections[0].entries()
	outer := inner
	for _, at := range entries[:max(0, slices.Index(entries, inner))] {
		if at.document == entries[0].document && inner.document != at.document {
			outer = at
		}
	}
	return outer
}

func (s *targetSources) source(wanted recipe.Source) *deploy.Object {
	for _, o := range s.target.Origin.Sources {
		if o.Kind == wanted.Kind && o.Name == wanted.Name {
			return o
		}
	}
	return nil
}

func dataField(o *deploy.Object, key string) manifest.Path {
	if manifest.Get[any](o.Object, "stringData", key) != nil {
		return manifest.Keys("stringData", key)
	}
	return manifest.Keys("data", key)
}

// inValuesText finds a Helm value in the text that became one key of a ConfigMap or a Secret: a generator's file, or a string in a manifest.
func (t *Tracer) inValuesText(o *deploy.Object, key string, value *entry, isKey bool) (answer Answer, found bool) {
	home, wanted := t.sourcesOf(o.Deployment), value.path()
	text, _ := dataField(o, key).Follow(o.Object)
	isWhole := false // the file is the very text, which settles it
	search := func(entries []*entry) {
		for _, at := range entries {
			if !isWhole && slices.Equal(at.path(), wanted) && (isKey || at.text() == value.text() || strings.Contains(at.text(), "${")) {
				position := at.valueAt
				if isKey {
					position = at.keyAt
				}
				answer, found = Answer{File: at.file, Line: position.Line, Column: position.Column}, true
			}
		}
	}
	for _, one := range home.layers {
		if one.Role == kustomize.Data || one.Role == kustomize.SecretData {
			for _, part := range t.sections(one.Name, kustomize.Values) {
				search(part.entries())
			}
			isWhole = isWhole || found && string(t.index.Text(one.Name)) == text
		}
	}
	for _, at := range home.entries(mayMake(o.Kind, o.Name)) {
		if at.step.Key == key && at.file != recipeFile && at.text() != "" {
			embedded := flattener{firstLine: 1, lines: func() [][]byte { return bytes.Split(t.index.Text(at.file), []byte("\n")) }, place: func(*yaml.Node) manifest.Position { return at.valueAt }}
			embedded.addEmbedded(at, kustomize.Values)
			search(embedded.entries)
		}
	}
	return answer, found
}

// fluxEntry finds the line behind a failure of what Flux adds to a build. The clue is the start
// of a ${…}, the name of a variable or of a source of values, or else what kustomize said of a patch.
func (s *targetSources) fluxEntry(problem manifest.Problem) (best candidate, found bool) {
	if strings.HasPrefix(problem.Clue, "${") {
		return s.expression(problem)
	}
	for _, at := range s.entries(func(one layer, _ *section) bool { return one.Name == recipeFile }) {
		switch isVariable := at.path().HasPrefix(manifest.Keys("flux", "postBuild")); {
		case isVariable && at.step.Key == problem.Clue:
			best, found = at.asKey(problem.Clue, 0), true
		case (isVariable && at.step.IsIndex || !isVariable && at.step.Key == "sourceName") && at.text() == problem.Clue:
			best, found = at.asValue(problem.Clue, 0, true), true
		}
	}
	if !found {
		best, found = s.downloadEntry(problem.Clue)
	}
	if !found {
		problem.File = path.Join(s.target.Path, "kustomization.yaml")
		best, found = s.quotedEntry(problem)
	}
	return best, found
}

// expression finds a ${…} in the files of a build. One in the resource that the message names goes first.
func (s *targetSources) expression(problem manifest.Problem) (best candidate, found bool) {
	pattern := regexp.MustCompile(`(?:^|[^$])(` + regexp.QuoteMeta(problem.Clue) + `)(?:[^\w:=]|:\d|$)`)
	search := func(file string, text []byte, firstLine, score int) {
		for i, line := range bytes.Split(text, []byte("\n")) {
			if match := pattern.FindSubmatchIndex(line); match != nil && file != recipeFile && (!found || score > best.score) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
				best, found = candidate{file: file, Line: firstLine + i, Column: match[2] + 1, score: score}, true
			}
		}
	}
	for _, one := range s.layers {
		if !one.Role.IsYAML() {
			search(one.Name, s.text(one.Name), 1, 0)
			continue
		}
		for chunk := range manifest.Chunks(s.text(one.Name)) {
			if !bytes.Contains(chunk.Text, []byte(problem.Clue)) {
				continue
			}
			score := 0
			for _, parsed := range chunk.Parse() {
				if slices.ContainsFunc(parsed.Resources(), func(r *manifest.Resource) bool {
					return hasWord(problem.Message, r.Kind) && strings.Contains(problem.Message, r.Name)
				}) {
					score = 1
				} else if one.Role == kustomize.Manifests {
					score = -1
				}
			}
			search(one.Name, chunk.Text, chunk.Line, score)
		}
	}
	return best, found
}
