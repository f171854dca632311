package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
)

// fields is an unstructured object. None is changed once built.
type fields = map[string]any

// unknown stands, inside a string, for text that only a live Argo CD could supply.
const unknown = "\x00unknown\x00"

// known returns text, or "" if any of it is not known.
func known(text string) string {
	if hasUnknown(text) {
		return ""
	}
	return text
}

// shown makes text fit for a message.
func shown(text string) string { return strings.ReplaceAll(text, unknown, "*") }

func textAt(value any, keys ...string) string   { return manifest.Get[string](value, keys...) }
func flagAt(value any, keys ...string) bool     { return manifest.Get[bool](value, keys...) }
func listAt(value any, keys ...string) []any    { return manifest.Get[[]any](value, keys...) }
func fieldsAt(value any, keys ...string) fields { return manifest.Get[fields](value, keys...) }

func textsAt(value any, keys ...string) []string {
	var texts []string
	for _, item := range listAt(value, keys...) {
		texts = append(texts, textAt(item))
	}
	return texts
}

func pairsAt(value any, keys ...string) map[string]string {
	written := fieldsAt(value, keys...)
	if len(written) == 0 {
		return nil
	}
	pairs := make(map[string]string, len(written))
	for key, value := range written {
		pairs[key] = textAt(value)
	}
	return pairs
}

// asFields also accepts the maps of strings that generators give Go templates.
func asFields(value any) (fields, bool) {
	if pairs, isPairs := value.(map[string]string); isPairs {
		converted := make(fields, len(pairs))
		for key, text := range pairs {
			converted[key] = text
		}
		return converted, true
	}
	object, isObject := value.(fields)
	return object, isObject
}

// hasUnknown reports whether any text in value is not known.
func hasUnknown(value any) bool {
	if object, isObject := asFields(value); isObject {
		for key, child := range object {
			if hasUnknown(key) || hasUnknown(child) {
				return true
			}
		}
	}
	return slices.ContainsFunc(listAt(value), hasUnknown) || strings.Contains(textAt(value), unknown)
}

// overlay applies a merge patch: maps merge, null removes, anything else replaces.
func overlay(base, patch fields) fields {
	merged := make(fields, len(base)+len(patch))
	maps.Copy(merged, base)
	for key, value := range patch {
		child, isObject := value.(fields)
		below, wasObject := merged[key].(fields)
		switch {
		case value == nil:
			delete(merged, key)
		case isObject && wasObject:
			merged[key] = overlay(below, child)
		default:
			merged[key] = value
		}
	}
	return merged
}

// withoutEmpty drops what Argo CD's Go types cannot tell from an absent field.
func withoutEmpty(object fields) fields {
	kept := fields{}
	for key, value := range object {
		switch typed := value.(type) {
		case fields:
			// Under these two, false and "" are the user's own values.
			if key != "valuesObject" && key != "labels" {
				typed = withoutEmpty(typed)
			}
			if len(typed) > 0 {
				kept[key] = typed
			}
		case []any:
			if len(typed) > 0 {
				kept[key] = typed
			}
		default:
			if value != nil && value != "" && value != false {
				kept[key] = value
			}
		}
	}
	return kept
}

// withFloats copies a value with its numbers as encoding/json gives them, which is how templates see them.
func withFloats(value any) any { return deepCopy(value, true) }

func deepCopy(value any, asFloats bool) any {
	switch typed := value.(type) {
	case int64:
		if asFloats {
			return float64(typed)
		}
	case map[string]string:
		return maps.Clone(typed)
	case fields:
		copied := make(fields, len(typed))
		for key, child := range typed {
			copied[key] = deepCopy(child, asFloats)
		}
		return copied
	case []any:
		copied := make([]any, len(typed))
		for i, item := range typed {
			copied[i] = deepCopy(item, asFloats)
		}
		return copied
	}
	return value
}

// flatten gives every scalar as text, under its keys and indexes joined by dots.
// The typed maps and lists that generators make count as scalars, as they do for Argo CD's selectors.
func flatten(object fields) fields {
	flat := fields{}
	var add func(name string, value any)
	add = func(name string, value any) {
		if children, isObject := value.(fields); isObject {
			for key, child := range children {
				add(name+"."+key, child)
			}
		} else if items, isList := value.([]any); isList {
			for i, item := range items {
				add(name+"."+strconv.Itoa(i), item)
			}
		} else {
			flat[name] = fmt.Sprint(value)
		}
	}
	for key, value := range object {
		add(key, value)
	}
	return flat
}

// parseYAML reads the first document of some text, within the limits. Empty text gives nil.
func parseYAML(text []byte) (any, error) {
	documents := manifest.Parse(text)
	if len(documents) == 0 {
		return nil, nil
	}
	if documents[0].Broken != nil {
		return nil, fmt.Errorf("line %d: %w", documents[0].Broken.Line, documents[0].Broken)
	}
	return documents[0].Value, nil
}
