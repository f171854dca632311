// Package secret keeps the values of Secrets out of what kubevet prints.
package secret

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Hidden stands in for a value.
const Hidden = "(hidden)"

// Shorter values are too common as parts of ordinary words to be cut out of them.
const shortestRedacted = 4

// lastApplied holds a copy of the whole Secret in one exported from a cluster.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Is reports whether a resource is a Secret, or a slip away from being one.
func Is(r *manifest.Resource) bool {
	_, hasStringData := r.Object["stringData"]
	return hasStringData || strings.EqualFold(r.Kind, "Secret")
}

// Values is a set of texts that must not be shown.
type Values []string

// Of returns the values of a Secret, as written and decoded. It is empty for any other resource.
func Of(r *manifest.Resource) Values {
	if !Is(r) {
		return nil
	}
	var values Values
	for _, field := range []string{"data", "stringData"} {
		for _, value := range manifest.Get[map[string]any](r.Object, field) {
			text := fmt.Sprint(value)
			values = values.With(text)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				values = values.With(string(decoded))
			}
		}
	}
	return values
}

// With adds a value.
func (v Values) With(value string) Values {
	if value = strings.TrimSpace(value); value == "" {
		return v
	}
	return append(v, value)
}

// In reports whether text holds any of the values.
func (v Values) In(text string) bool {
	return slices.ContainsFunc(v, func(value string) bool { return strings.Contains(text, value) })
}

// Redact replaces the values in text, and the start of one that a message cut short.
func (v Values) Redact(text string) string {
	const recognisable = 16
	longestFirst := slices.SortedFunc(slices.Values(v), func(a, b string) int { return len(b) - len(a) })
	for _, value := range longestFirst {
		if len(value) < shortestRedacted {
			break
		}
		text = strings.ReplaceAll(text, value, Hidden)
		if len(value) <= recognisable {
			continue
		}
		if start := strings.Index(text, value[:recognisable]); start >= 0 {
			end := start
			for end < len(text) && end-start < len(value) && text[end] == value[end-start] {
				end++
			}
			text = text[:start] + Hidden + text[end:]
		}
	}
	return text
}

// Hide returns the resource's object, or for a Secret a copy that shows only the keys of its data.
func Hide(r *manifest.Resource) map[string]any {
	if !Is(r) {
		return r.Object
	}
	object := maps.Clone(r.Object)
	for field, value := range object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field) {
			object[field] = hideValues(value)
		}
	}
	if r.Annotation(lastApplied) != "" {
		metadata := maps.Clone(manifest.Get[map[string]any](object, "metadata"))
		annotations := maps.Clone(manifest.Get[map[string]any](metadata, "annotations"))
		object["metadata"], metadata["annotations"], annotations[lastApplied] = metadata, annotations, Hidden
	}
	return object
}

func hideValues(value any) any {
	fields, isMap := value.(map[string]any)
	if !isMap {
		return Hidden
	}
	hidden := make(map[string]any, len(fields))
	for key := range fields {
		hidden[key] = Hidden
	}
	return hidden
}
