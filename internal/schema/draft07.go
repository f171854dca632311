package schema

import (
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

const draft07URL = "http://json-schema.org/draft-07/schema#"

// draft07 writes a kind's schema so that a plain JSON Schema validator takes all
// that the server does, and so that fromDraft07 gets the server's schema back.
type draft07 struct {
	schema       *Schema
	descriptions bool
	// open holds the definitions being inlined; those found inside themselves go to recursive.
	open      []string
	recursive map[string]any
}

func toDraft07(schema *Schema, descriptions bool) map[string]any {
	writer := draft07{schema: schema, descriptions: descriptions, recursive: map[string]any{}}
	keywords := maps.Clone(schema.Root.Keywords)
	keywords[keyEmbedded] = true
	root := writer.convert(keywords, false)
	delete(root, keyEmbedded)
	root["$schema"], root[keyTraits] = draft07URL, fileTraits{catalogFormat, schema.Traits}
	if len(writer.recursive) > 0 {
		root["definitions"] = writer.recursive
	}
	return root
}

// convert rewrites one schema. The server drops or defaults a null where takesNull is set.
func (w *draft07) convert(keywords map[string]any, takesNull bool) map[string]any {
	if name, isReference := referenceOf(keywords); isReference {
		return w.inline(name, keywords["description"])
	}
	isTyped := w.schema.Style != Custom
	required := w.required(keywords)
	converted := withSubschemas(keywords, func(child map[string]any, at place) map[string]any {
		if at.isBranch() {
			return w.branch(child, at)
		}
		return w.convert(child, isTyped || child["default"] != nil || at.keyword != "items" && !slices.Contains(required, any(at.name)))
	})
	w.common(converted)
	if delete(converted, "required"); len(required) > 0 {
		converted["required"] = required
	}
	takesNull = takesNull || keywords["nullable"] == true
	widenType(converted, takesNull)
	closeObject(converted)
	guardBranches(converted, takesNull)
	return converted
}

// branch rewrites a schema under allOf, anyOf, oneOf or not, which closes nothing.
func (w *draft07) branch(keywords map[string]any, _ place) map[string]any {
	if name, isReference := referenceOf(keywords); isReference {
		inlined := maps.Clone(w.inline(name, nil))
		if inlined["additionalProperties"] == false {
			delete(inlined, "additionalProperties")
		}
		return inlined
	}
	converted := withSubschemas(keywords, w.branch)
	w.common(converted)
	return converted
}

func (w *draft07) common(keywords map[string]any) {
	if !w.descriptions {
		dropProse(keywords)
	}
	numberBounds(keywords)
	if keywords["format"] == "int-or-string" {
		delete(keywords, "format")
	}
}

// numberBounds turns OpenAPI's boolean exclusive bounds into draft-07's numeric ones.
func numberBounds(keywords map[string]any) {
	for bound, exclusive := range exclusiveBounds() {
		isExclusive, isBool := keywords[exclusive].(bool)
		if isBool {
			delete(keywords, exclusive)
		}
		if limit, isSet := keywords[bound]; isSet && isExclusive {
			keywords[exclusive] = limit
			delete(keywords, bound)
		}
	}
}

func (w *draft07) inline(name string, description any) map[string]any {
	reference := map[string]any{"$ref": definitionsPrefix + name}
	if _, isRecursive := w.recursive[name]; isRecursive || slices.Contains(w.open, name) {
		if !isRecursive {
			w.recursive[name] = nil
		}
		return reference
	}
	w.open = append(w.open, name)
	inlined := w.convert(w.schema.Root.document.definition(name).Keywords, true)
	w.open = w.open[:len(w.open)-1]
	if _, isRecursive := w.recursive[name]; isRecursive {
		w.recursive[name] = inlined
		return reference
	}
	if description != nil && w.descriptions {
		inlined["description"] = description
	}
	return inlined
}

// required lists the fields that a manifest must have: a default stands in for the others.
func (w *draft07) required(keywords map[string]any) []any {
	if w.schema.Style == BuiltIn {
		return nil // the swagger requires many fields that the server defaults or takes empty, and does not say which
	}
	return slices.DeleteFunc(slices.Clone(manifest.Get[[]any](keywords, "required")), func(name any) bool {
		return manifest.Get[any](keywords, "properties", manifest.Get[string](name), "default") != nil
	})
}

func widenType(keywords map[string]any, takesNull bool) {
	var types []any
	switch {
	case keywords[keyIntOrString] == true:
		types = []any{"integer", "string"}
	case keywords["format"] == FormatQuantity:
		types = []any{"number", "string"}
	case keywords["type"] != nil:
		types = []any{keywords["type"]}
	}
	if takesNull && types != nil {
		types = append(types, "null")
	}
	if len(types) > 1 {
		keywords["type"] = types
	}
	if values := manifest.Get[[]any](keywords, "enum"); values != nil && takesNull && keywords["nullable"] != true {
		keywords["enum"] = append(slices.Clip(values), nil)
	}
}

// closeObject refuses unlisted fields wherever the server would.
func closeObject(keywords map[string]any) {
	properties := manifest.Get[map[string]any](keywords, "properties")
	if properties == nil || keywords[keyPreserve] == true || keywords["additionalProperties"] != nil {
		return
	}
	keywords["additionalProperties"] = false
	if keywords[keyEmbedded] != true {
		return
	}
	for name, jsonType := range map[string]string{"apiVersion": "string", "kind": "string", "metadata": "object"} {
		if properties[name] == nil {
			properties[name] = map[string]any{"type": jsonType}
		}
	}
	// A CRD lists only those fields of metadata that it restricts.
	if metadata := manifest.Get[map[string]any](properties, "metadata"); manifest.Get[any](metadata, "properties", "ownerReferences") == nil {
		delete(metadata, "additionalProperties")
	}
}

// guardBranches applies allOf, anyOf, oneOf and not only to a value that the
// server would judge as it is written: no null, and nothing left to default.
func guardBranches(keywords map[string]any, takesNull bool) {
	branches, guard := map[string]any{}, map[string]any{}
	for _, junctor := range junctors() {
		if keywords[junctor] != nil {
			branches[junctor] = keywords[junctor]
		}
	}
	if len(branches) == 0 {
		return
	}
	var defaulted []string
	for name, property := range manifest.Get[map[string]any](keywords, "properties") {
		if manifest.Get[any](property, "default") != nil {
			defaulted = append(defaulted, name)
		}
	}
	if slices.Sort(defaulted); len(defaulted) > 0 {
		guard["required"] = defaulted
	}
	if takesNull {
		guard["not"] = map[string]any{"type": "null"}
	}
	if len(guard) > 0 {
		maps.DeleteFunc(keywords, func(keyword string, _ any) bool { return branches[keyword] != nil })
		keywords["if"], keywords["then"] = guard, branches
	}
}

// namedDefinition returns one definition of an OpenAPI document with all that it refers to.
func (o *openAPI) namedDefinition(name string) map[string]any {
	var referred []string
	var convert func(keywords map[string]any, _ place) map[string]any
	convert = func(keywords map[string]any, _ place) map[string]any {
		converted := withSubschemas(keywords, convert)
		if target, isReference := referenceOf(keywords); isReference {
			if delete(converted, "$ref"); o.Definitions[target] != nil {
				converted["$ref"] = definitionsPrefix + target
				referred = append(referred, target)
			}
		}
		if jsonType, isSet := keywords["type"].(string); isSet && keywords["nullable"] == true {
			converted["type"] = []any{jsonType, "null"}
		}
		numberBounds(converted)
		return converted
	}
	root := convert(o.Definitions[name], place{})
	definitions := map[string]any{}
	for _, target := range o.reachable(referred) {
		definitions[target] = convert(o.Definitions[target], place{})
	}
	if root["$schema"] = draft07URL; len(definitions) > 0 {
		root["definitions"] = definitions
	}
	return root
}
