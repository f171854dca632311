package trace

import (
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// Origin returns the line that asks for a deployment.
func (t *Tracer) Origin(d *deploy.Deployment) Answer { return t.inHolder(d, d.Origin.Field) }

func (t *Tracer) inHolder(d *deploy.Deployment, field manifest.Path) Answer {
	return t.field(d.Origin.Holder.Deployment, Question{Item: d.Origin.Holder.Item, Path: field, IsMinor: true})
}

// pin returns the line that names the revision of a source in another repository, or else the source.
func (t *Tracer) pin(d *deploy.Deployment) Answer {
	holder, field := d.Origin.Holder, d.Origin.Field.Key("targetRevision")
	if pin := d.Origin.Pin; pin != nil {
		holder, field = pin.Object, pin.Field
	}
	if _, steps := field.Follow(holder.Object); steps < len(field) {
		return t.Origin(d)
	}
	return Answer{Place: t.field(holder.Deployment, Question{Item: holder.Item, Path: field, IsMinor: true}).Place}
}

// holderSources returns the sources of an Application. Of a plain file, which may hold thousands, it takes only the Application's own document.
func (t *Tracer) holderSources(holder *deploy.Object) *targetSources {
	if holder.File == "" {
		return t.sourcesOf(holder.Deployment)
	}
	all, line := t.sections(holder.File, kustomize.Manifests), holder.Locate(nil, false).Line
	end := sort.Search(len(all), func(i int) bool { return all[i].line > line })
	own := layer{kustomize.Input{Name: holder.File, Role: kustomize.Manifests}, all[max(end-1, 0):end]}
	return &targetSources{Tracer: t, target: holder.Deployment, layers: []layer{own}}
}

// inOrigin finds the line of an Application, or of a generator's file, behind one of a target's overrides.
// The override has the path given, which ends as the Application's does but starts otherwise.
func (t *Tracer) inOrigin(target *deploy.Deployment, path manifest.Path, text string, isKey bool) Answer {
	item, holder, field := target.Origin.Holder.Item, t.holderSources(target.Origin.Holder), t.Origin(target)
	near, isOwn := &fieldSearch{Item: item, at: path}, mayMake(item.Kind, item.Name)
	var found []candidate
	for order, at := range holder.entries(func(one layer, part *section) bool { return isOwn(one, part) && mentioning(text)(one, part) }) {
		var c candidate
		switch {
		case at.role == kustomize.Manifests && at.kind != "" && (at.kind != item.Kind || !strings.Contains(item.Name, at.name)):
			continue
		case isKey && at.step.Key == text:
			c = at.asKey(text, fitsField)
		case at.role == kustomize.Patch && at.kind == "" && pointerTo(at.path()) == text:
			c = at.asKey(text, fitsField)
		case !isKey && holds(at.value, text):
			c = at.asValue(text, fitsField, true)
		case !strings.Contains(at.text(), "\n") && hasWord(at.text(), text):
			c = at.asValue(text, fitsPart, true)
		default:
			continue
		}
		c.order, c.score = order, c.score+near.pathScore(at.path())+rowScore(at, target.Origin.Name)
		// YAML inside a string does not say whose it is, but it stands near its source.
		if c.file == field.File && c.Line >= field.Line {
			c.score += max(0, 30-(c.Line-field.Line)/4)
		}
		found = append(found, c)
	}
	if found = append(found, t.inGeneratorFiles(target, near, text, isKey)...); len(found) == 0 {
		field.Approximate = true
		return field
	}
	rank(found)
	return holder.place(found[0])
}

// inGeneratorFiles finds a text, or the odd part of it, in the files that went into a target's recipe.
func (t *Tracer) inGeneratorFiles(target *deploy.Deployment, near *fieldSearch, text string, isKey bool) (found []candidate) {
	for _, name := range target.Reads {
		for _, part := range t.sections(name, kustomize.Values) {
			for _, at := range part.entries() {
				var c candidate
				switch written := at.text(); {
				case isKey && at.step.Key == text:
					c = at.asKey(text, fitsField)
				case holds(at.value, text):
					c = at.asValue(text, fitsField, true)
				case hasOddCharacter(written) && strings.Contains(text, written) || !isKey && hasWord(written, text):
					c = at.asValue(written, fitsPart, true)
				default:
					continue
				}
				c.score += near.pathScore(at.path()) + rowScore(at, target.Origin.Name)
				found = append(found, c)
			}
		}
	}
	return found
}

// rowScore favours, among a generator's rows that have the same value, the one that the Application is named after.
func rowScore(at *entry, application string) int {
	for ; at.parent != nil; at = at.parent {
		row := at.parent
		isRow := row.step.IsIndex && row.value != nil && (row.parent == nil || row.parent.step.Key == "elements")
		if isRow && slices.ContainsFunc(row.value.Content, func(field *yaml.Node) bool { return hasWord(application, field.Value) }) {
			return 5
		}
	}
	return 0
}

// Parameter returns the line of a generator's file that gave a value of a generated Application, if one did.
func (t *Tracer) Parameter(generated *deploy.Object, path manifest.Path) (Answer, bool) {
	set, written := generated.Written(path)
	template, _ := written.Follow(set.Object)
	value, steps := path.Follow(generated.Object)
	text, _ := scalarText(value)
	target := t.byOwner()[generated.Resource]
	if target == nil || steps < len(path) || text == "" || !strings.Contains(manifest.Get[string](template), "{{") {
		return Answer{}, false
	}
	found := t.inGeneratorFiles(target, &fieldSearch{Item: generated.Item, at: path}, text, false)
	if len(found) == 0 {
		return Answer{}, false
	}
	rank(found)
	return Answer{File: found[0].file, Line: found[0].Line, Column: found[0].Column}, true
}

// inInlineValues turns a line of the values that an Application holds in a string into a line of its file.
func (t *Tracer) inInlineValues(target *deploy.Deployment, text string, line int) Answer {
	holder, item := t.holderSources(target.Origin.Holder), target.Origin.Holder.Item
	answer := t.Origin(target)
	answer.Approximate = true
	for _, at := range holder.entries(mayMake(item.Kind, item.Name)) {
		isValues := at.step.Key == "values" && at.parent != nil && at.parent.step.Key == "helm" && at.text() != ""
		// A template's text differs from what it gives, but mostly has the same lines.
		if isSame := at.text() == text; isSame || isValues && answer.Approximate {
			answer = holder.place(at.asValue(at.text(), 0, true))
			if at.value.Style == yaml.LiteralStyle && at.file != recipeFile {
				answer.Line, answer.Column = answer.Line+min(line, strings.Count(at.text(), "\n")+1), 0
			}
			answer.Approximate = !isSame
		}
	}
	return answer
}
