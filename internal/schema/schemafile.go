package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	// keyTraits holds the Traits, and the format, of a file that kubevet wrote.
	keyTraits = "x-kubevet"
	// catalogFormat is the format of the files written. Every release must go on reading the earlier ones.
	catalogFormat = 1
)

type fileTraits struct {
	Format int `json:"format"`
	Traits `json:",inline"`
}

func decodeSchemaFile(data []byte) (map[string]any, error) {
	var keywords map[string]any
	if err := utiljson.Unmarshal(manifest.Text(data), &keywords); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	// A proxy's error comes as JSON too.
	for _, keyword := range append(junctors(), "$schema", "$ref", "type", "properties", "required", "additionalProperties", "patternProperties", "if", keyPreserve) {
		if keywords[keyword] != nil {
			return keywords, nil
		}
	}
	if keywords != nil && len(keywords) == 0 {
		return keywords, nil
	}
	return nil, errors.New("it is not a JSON Schema")
}

// fromSchemaFile works out what a catalog file is. The caller compiles a Generic one.
func fromSchemaFile(keywords map[string]any, inRootCatalog bool) (*Schema, error) {
	definitions := map[string]json.RawMessage{}
	written, isOurs := keywords[keyTraits].(map[string]any)
	for _, keyword := range []string{"definitions", "$defs"} {
		for name, definition := range manifest.Get[map[string]any](keywords, keyword) {
			if isOurs {
				definition = fromDraft07(manifest.Get[map[string]any](definition), place{})
			}
			definitions[name], _ = json.Marshal(definition) // it was decoded from JSON
		}
	}
	doc := &document{definitions: definitions}
	if isOurs {
		var traits fileTraits
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(written, &traits); err != nil {
			return nil, fmt.Errorf("%s: %w", keyTraits, err)
		}
		if traits.Format > catalogFormat {
			return nil, errors.New("a newer kubevet wrote it; upgrade kubevet")
		}
		if traits.Style != Custom {
			traits.Style = Aggregated // built-in kinds follow the pin, so this is one that the pin lacks
		}
		return &Schema{Traits: traits.Traits, Root: doc.node(fromDraft07(keywords, place{}), false)}, nil
	}

	var found survey
	structural := found.visit(keywords, place{})
	properties := manifest.Get[map[string]any](keywords, "properties")
	isResource := properties["apiVersion"] != nil && properties["kind"] != nil && properties["metadata"] != nil
	if found.foreign || !found.extensions && !isResource && !inRootCatalog {
		doc.closes = closesNone
		return &Schema{Style: Generic, Root: doc.node(keywords, false)}, nil
	}
	if !found.extensions {
		doc.closes = closesListing
	}
	return &Schema{Style: Custom, Root: doc.node(structural, false)}, nil
}

// survey tells a CRD's schema from other JSON Schemas.
type survey struct {
	// extensions is set by a keyword that only CRDs have, foreign by one that they cannot have.
	extensions, foreign bool
}

// visit also returns the schema without what converters add to close objects,
// which they do even to branches and to objects that preserve unknown fields.
func (s *survey) visit(keywords map[string]any, _ place) map[string]any {
	for keyword, value := range keywords {
		switch keyword {
		case "$schema", "$id", "id", "$comment", "title", "description", "example", "examples", "externalDocs", "default",
			"properties", "required", "minProperties", "maxProperties", "minItems", "maxItems", "enum", "format", "pattern",
			"minLength", "maxLength", "minimum", "maximum", "multipleOf", "allOf", "anyOf", "oneOf", "not", "additionalProperties":
		case "type":
			s.foreign = s.foreign || !slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean"}, manifest.Get[string](value))
		case "items":
			s.foreign = s.foreign || manifest.Get[map[string]any](value) == nil
		case "exclusiveMinimum", "exclusiveMaximum", "uniqueItems":
			_, isBool := value.(bool)
			s.foreign = s.foreign || !isBool || keyword == "uniqueItems" && value == true
		default:
			s.extensions = s.extensions || keyword == "nullable" || strings.HasPrefix(keyword, "x-kubernetes-")
			s.foreign = s.foreign || keyword != "nullable" && !strings.HasPrefix(keyword, "x-")
		}
	}
	structural := withSubschemas(keywords, s.visit)
	if keywords["properties"] != nil && keywords["additionalProperties"] == false {
		delete(structural, "additionalProperties")
	}
	if keywords["additionalProperties"] == true {
		delete(structural, "additionalProperties")
		structural[keyPreserve] = true
	}
	return structural
}

// fromDraft07 undoes what draft07 did for the sake of other validators.
func fromDraft07(keywords map[string]any, _ place) map[string]any {
	if branches, isGuarded := keywords["then"].(map[string]any); isGuarded {
		keywords = maps.Clone(keywords)
		maps.Copy(keywords, branches)
	}
	original := withSubschemas(keywords, fromDraft07)
	for _, keyword := range []string{"if", "then", "definitions", keyTraits} {
		delete(original, keyword)
	}
	if types, isList := keywords["type"].([]any); isList {
		delete(original, "type")
		if len(types) == 2 && types[1] == "null" {
			original["type"] = types[0]
		}
	}
	if values := manifest.Get[[]any](keywords, "enum"); len(values) > 0 && keywords["nullable"] != true {
		original["enum"] = slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
	}
	if keywords["additionalProperties"] == false {
		delete(original, "additionalProperties")
	}
	for bound, exclusive := range exclusiveBounds() {
		if limit, isSet := keywords[exclusive]; isSet {
			original[bound], original[exclusive] = limit, true
		}
	}
	return original
}

func exclusiveBounds() map[string]string {
	return map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
}
