package argocd

import (
	"fmt"
	"maps"
	"regexp"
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

// expandFields expands every key and string in an object, and drops its nulls. An error's path starts at the object.
func (t *templater) expandFields(object fields, in row) (fields, *setError) {
	if len(in.params) == 0 && !in.from.Open {
		return object, nil
	}
	expanded, _, err := t.expand(object, in)
	return fieldsAt(expanded), err
}

// expand copies only the maps and lists that change.
func (t *templater) expand(value any, in row) (result any, changed bool, failed *setError) {
	switch typed := value.(type) {
	case string:
		if !strings.Contains(typed, "{{") {
			return value, false, nil
		}
		text, err := t.expandText(typed, in)
		if err != nil {
			return nil, false, &setError{cause: err, from: in.from}
		}
		return text, true, nil
	case []any:
		for i, item := range typed {
			expanded, differs, err := t.expand(item, in)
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
		return t.expandEntries(typed, in)
	}
	return value, false, nil
}

func (t *templater) expandEntries(object fields, in row) (result fields, changed bool, failed *setError) {
	result = object
	for key, child := range object {
		expanded, differs, err := t.expand(child, in)
		newKey := key
		differs = differs || child == nil
		if err == nil && child != nil && strings.Contains(key, "{{") {
			var text any
			text, differs, err = t.expand(key, in)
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
			if child != nil {
				result[newKey] = expanded
			}
		}
	}
	return result, changed, failed
}

func (t *templater) expandText(text string, in row) (string, error) {
	if t.isGo {
		return t.execute(text, in)
	}
	if !hasTag.MatchString(text) {
		return text, nil
	}
	var expanded strings.Builder
	for {
		before, rest, opens := strings.Cut(text, "{{")
		tag, after, closes := strings.Cut(rest, "}}")
		if !opens {
			return expanded.String() + text, nil
		}
		if !closes {
			return "", fmt.Errorf("%w: a {{ is never closed", errSyntax)
		}
		value, isSet := in.params[strings.TrimSpace(tag)].(string)
		switch {
		case isSet:
		case in.from.Open && isParameterName(strings.TrimSpace(tag)):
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

// hasTag is the test by which Argo CD takes text for a plain template: both pairs of braces on one line.
var hasTag = regexp.MustCompile(`\{\{.*\}\}`)
