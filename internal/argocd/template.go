package argocd

import (
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/kubevet/kubevet/internal/manifest"
)

// templater expands the strings of one ApplicationSet.
type templater struct {
	isGo    bool
	options []string
	// compiled caches Go templates by their text.
	compiled map[string]*template.Template
}

func newTemplater(spec fields) *templater {
	return &templater{compiled: map[string]*template.Template{}, isGo: flagAt(spec, "goTemplate"), options: textsAt(spec, "goTemplateOptions")}
}

// below places an error that is relative to some value within the resource.
func (e *setError) below(at manifest.Path) *setError {
	return &setError{slices.Concat(at, e.at), e.error}
}

// expandFields expands every key and string in an object. An error's path starts at the object.
func (t *templater) expandFields(object fields, from row) (fields, *setError) {
	if len(from.params) == 0 && !from.Open {
		return object, nil
	}
	expanded, _, err := t.expand(object, from)
	return fieldsAt(expanded), err
}

// expand copies only the maps and lists that change.
func (t *templater) expand(value any, from row) (result any, changed bool, failed *setError) {
	switch typed := value.(type) {
	case string:
		if !strings.Contains(typed, "{{") {
			return value, false, nil
		}
		text, err := t.expandText(typed, from)
		if err != nil {
			return nil, false, &setError{nil, err}
		}
		return text, true, nil
	case []any:
		for i, item := range typed {
			expanded, differs, err := t.expand(item, from)
			if err != nil {
				return nil, false, err.below(manifest.Path{}.Index(i))
			}
			if differs {
				if !changed {
					typed, changed = slices.Clone(typed), true
				}
				typed[i] = expanded
			}
		}
		return typed, changed, nil
	case fields:
		return t.expandEntries(typed, from)
	}
	return value, false, nil
}

func (t *templater) expandEntries(object fields, from row) (result fields, changed bool, failed *setError) {
	result = object
	for key, child := range object {
		expanded, differs, err := t.expand(child, from)
		newKey := key
		if err == nil && strings.Contains(key, "{{") {
			var text any
			text, differs, err = t.expand(key, from)
			newKey = textAt(text)
		}
		// Of several faults, report the same one on every run.
		if err != nil && (failed == nil || key < failed.at[0].Key) {
			failed = err.below(manifest.Keys(key))
		}
		if differs {
			if !changed {
				result, changed = maps.Clone(object), true
			}
			delete(result, key)
			result[newKey] = expanded
		}
	}
	return result, changed, failed
}

func (t *templater) expandText(text string, from row) (string, error) {
	if t.isGo {
		return t.execute(text, from)
	}
	var expanded strings.Builder
	for {
		before, rest, opens := strings.Cut(text, "{{")
		tag, after, closes := strings.Cut(rest, "}}")
		if !opens || !closes {
			return expanded.String() + text, nil
		}
		value, isSet := from.params[strings.TrimSpace(tag)].(string)
		switch {
		case isSet:
		case from.Open && isParameterName(strings.TrimSpace(tag)):
			value = unknown
		default:
			value = "{{" + tag + "}}"
		}
		expanded.WriteString(before)
		expanded.WriteString(value)
		text = after
	}
}

// isParameterName is false for the Helm and Prometheus templates that values often hold.
func isParameterName(tag string) bool {
	return tag != "" && !strings.ContainsAny(tag, " $(") && tag[0] != '.'
}
