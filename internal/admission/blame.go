package admission

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/kubevet/kubevet/internal/manifest"
)

// part is one of the conditions that a validation joins with &&.
type part struct {
	validator validating.Validator
	reads     []read
}

func (c *compiled) partsOf(validation int) []part {
	return c.parts.Get(validation, func() (parts []part) {
		for _, text := range conjuncts(c.spec.Validations[validation].Expression) {
			parts = append(parts, part{c.validator(nil, v1.Validation{Expression: text}), c.reader.reads(text)})
		}
		return parts
	})
}

// blame returns the fields for which a validation fails, the likeliest first. The server names none, so this
// takes those that the first failing part reads, and tries the items of a list alone to find the one at fault.
func (e *evaluation) blame(ctx context.Context, validation int) (fields []manifest.Path) {
	object := fieldsOf(e.request.object)
	for _, one := range e.program.compiled().partsOf(validation) {
		fails := func(trial any) bool {
			decisions := e.decide(ctx, one.validator, &unstructured.Unstructured{Object: manifest.Get[map[string]any](trial)})
			return len(decisions) > 0 && decisions[0].Action == validating.ActionDeny
		}
		if !fails(object) {
			continue
		}
		best := -1
		for _, input := range one.reads {
			if input[0] != "object" || len(input) == 1 {
				continue
			}
			path, score := culprit(object, input, fails)
			if path = slices.Concat(e.request.root, path); e.request.isWritten(path) && !input.is("object.kind") {
				score++
			}
			// Of equals the last wins, as guards come before the requirement.
			if score >= best {
				fields, best = slices.Insert(fields, 0, path), score
			} else if e.request.isWritten(path) {
				fields = append(fields, path)
			}
		}
		break
	}
	return fields
}

// mostItems bounds the trials for one list.
const mostItems = 64

// culprit turns a read into a path. Its score is high if the expression passes without the items of the path's list.
func culprit(object map[string]any, input read, fails func(any) bool) (path manifest.Path, score int) {
	for _, step := range input[1:] {
		if step != anyItem {
			path = path.Key(step)
			continue
		}
		value, steps := path.Follow(object)
		items, isList := value.([]any)
		if !isList || steps < len(path) {
			break
		}
		i := slices.IndexFunc(items[:min(len(items), mostItems)], func(item any) bool { return len(items) == 1 || fails(with(object, path, []any{item})) })
		if i < 0 {
			break
		}
		if !fails(with(object, path, []any{})) {
			score = 2
		}
		path = path.Index(i)
	}
	return path, score
}

// with returns a copy of a value that has something else at an existing path.
func with(value any, path manifest.Path, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	if items, isList := value.([]any); isList {
		items = slices.Clone(items)
		items[path[0].Index] = with(items[path[0].Index], path[1:], replacement)
		return items
	}
	fields := maps.Clone(manifest.Get[map[string]any](value))
	fields[path[0].Key] = with(fields[path[0].Key], path[1:], replacement)
	return fields
}
