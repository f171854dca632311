package schema

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	metaPrefix     = "io.k8s.apimachinery.pkg.apis.meta.v1."
	objectMetaName = metaPrefix + "ObjectMeta"
	keyKinds       = "x-kubernetes-group-version-kind"
)

// openAPI is the part of a Swagger 2 or OpenAPI 3 document that matters here.
type openAPI struct {
	Swagger     any                       `json:"swagger"`
	OpenAPI     any                       `json:"openapi"`
	Definitions map[string]map[string]any `json:"definitions"`
	Components  struct {
		Schemas map[string]map[string]any `json:"schemas"`
	} `json:"components"`
	Paths map[string]struct {
		Post struct {
			Kind Kind `json:"x-kubernetes-group-version-kind"`
		} `json:"post"`
	} `json:"paths"`
}

func parseOpenAPI(data []byte) (*openAPI, error) {
	data = manifest.Text(data)
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		documents := manifest.Parse(data)
		if len(documents) != 1 || documents[0].Broken != nil {
			return nil, errors.New("it is not an OpenAPI document")
		}
		data, _ = json.Marshal(documents[0].Value) // parsed values are always JSON
	}
	var o openAPI
	if err := utiljson.Unmarshal(data, &o); err != nil {
		return nil, fmt.Errorf("it is not an OpenAPI document: %w", err)
	}
	if o.Definitions == nil {
		o.Definitions = o.Components.Schemas
	}
	if o.Swagger == nil && o.OpenAPI == nil || len(o.Definitions) == 0 {
		return nil, errors.New("it is not an OpenAPI document with definitions")
	}
	return &o, nil
}

type digestKind struct {
	Kind
	ClusterScoped bool   `json:"clusterScoped,omitempty"`
	Definition    string `json:"definition"`
}

// Digest cuts an OpenAPI document down to the kinds that can be created and their definitions,
// which are rewritten to read as a CRD's schema does. It gives JSON with one kind or definition a line.
func Digest(data []byte, descriptions bool) ([]byte, error) {
	o, err := parseOpenAPI(data)
	if err != nil {
		return nil, err
	}
	var kinds, definitions []string
	roots := []string{objectMetaName}
	for _, kind := range o.kinds() {
		line, _ := json.Marshal(kind) // plain strings
		kinds, roots = append(kinds, string(line)), append(roots, kind.Definition)
	}
	for _, name := range o.reachable(roots) {
		keywords := decodedAs(name)
		if keywords == nil {
			keywords = asCRDSchema(o.Definitions[name], place{})
		}
		if !descriptions {
			keywords = withoutProse(keywords, place{})
		}
		key, _ := json.Marshal(name)
		value, _ := json.Marshal(keywords) // it was decoded from JSON
		definitions = append(definitions, string(key)+":"+string(value))
	}
	return fmt.Appendf(nil, "{\"kinds\":[\n%s\n],\"definitions\":{\n%s\n}}\n", strings.Join(kinds, ",\n"), strings.Join(definitions, ",\n")), nil
}

// kinds lists what can be created. Without paths to tell, that is every kind that has metadata.
func (o *openAPI) kinds() []digestKind {
	namespaced := map[Kind]bool{}
	for path, item := range o.Paths {
		if kind := item.Post.Kind; kind.Kind != "" && !strings.Contains(path, "{name}") {
			namespaced[kind] = namespaced[kind] || strings.Contains(path, "{namespace}")
		}
	}
	var kinds []digestKind
	for name, definition := range o.Definitions {
		for _, listed := range manifest.Get[[]any](definition, keyKinds) {
			kind := Kind{manifest.Get[string](listed, "group"), manifest.Get[string](listed, "version"), manifest.Get[string](listed, "kind")}
			isNamespaced, isCreated := namespaced[kind]
			hasMetadata := manifest.Get[any](definition, "properties", "metadata") != nil && !strings.HasSuffix(kind.Kind, "List")
			if isCreated || len(namespaced) == 0 && hasMetadata {
				kinds = append(kinds, digestKind{kind, isCreated && !isNamespaced, name})
			}
		}
	}
	slices.SortFunc(kinds, func(a, b digestKind) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Definition, b.Definition))
	})
	return kinds
}

// reachable returns those of roots that are defined, and all they refer to.
func (o *openAPI) reachable(roots []string) []string {
	found := map[string]bool{}
	var visit func(keywords map[string]any, _ place) map[string]any
	add := func(name string) {
		if definition := o.Definitions[name]; definition != nil && !found[name] {
			found[name] = true
			visit(definition, place{})
		}
	}
	visit = func(keywords map[string]any, _ place) map[string]any {
		if name, isReference := referenceOf(keywords); isReference {
			add(name)
		}
		return withSubschemas(keywords, visit)
	}
	for _, name := range roots {
		add(name)
	}
	return slices.Sorted(maps.Keys(found))
}

// decodedAs gives the true schema of the types that Kubernetes' documents describe wrongly.
func decodedAs(name string) map[string]any {
	switch name {
	case "io.k8s.apimachinery.pkg.api.resource.Quantity":
		return map[string]any{"format": FormatQuantity}
	case "io.k8s.apimachinery.pkg.util.intstr.IntOrString":
		return map[string]any{keyIntOrString: true, "format": "int32"}
	case metaPrefix + "Time":
		return map[string]any{"type": "string", "format": FormatTime}
	case metaPrefix + "MicroTime":
		return map[string]any{"type": "string", "format": FormatMicroTime}
	case metaPrefix + "FieldsV1", "io.k8s.apimachinery.pkg.runtime.RawExtension":
		return map[string]any{keyPreserve: true}
	case "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.CustomResourceSubresourceStatus":
		return map[string]any{"type": "object"}
	}
	return nil
}

// asCRDSchema rewrites a definition so that objects which list no fields are open.
func asCRDSchema(keywords map[string]any, at place) map[string]any {
	// OpenAPI 3 wraps a reference in allOf to give it a description.
	if branches := manifest.Get[[]any](keywords, "allOf"); len(branches) == 1 && keywords["properties"] == nil {
		if only := manifest.Get[map[string]any](branches[0]); only["$ref"] != nil {
			keywords = maps.Clone(keywords)
			keywords["$ref"] = only["$ref"]
		}
	}
	if name, isReference := referenceOf(keywords); isReference {
		reference := map[string]any{"$ref": definitionsPrefix + name}
		if description := keywords["description"]; description != nil {
			reference["description"] = description
		}
		return reference
	}
	rewritten := withSubschemas(keywords, asCRDSchema)
	for _, keyword := range []string{keyKinds, "x-kubernetes-patch-strategy", "x-kubernetes-patch-merge-key", "x-kubernetes-unions"} {
		delete(rewritten, keyword)
	}
	_, isMap := keywords["additionalProperties"].(map[string]any)
	listsNothing := keywords["properties"] == nil && !isMap && (keywords["type"] == nil || keywords["type"] == "object")
	if !at.isBranch() && (listsNothing || keywords["additionalProperties"] == true || keywords["allOf"] != nil && keywords["type"] != "array") {
		rewritten[keyPreserve] = true
	}
	if !isMap {
		delete(rewritten, "additionalProperties")
	}
	// OpenAPI 3 gives Go's zero values as defaults.
	if keywords["default"] == "" || keywords["default"] == float64(0) {
		delete(rewritten, "default")
	}
	if keywords["format"] == "int-or-string" {
		delete(rewritten, "type")
		rewritten[keyIntOrString] = true
	}
	return rewritten
}

// api is a loaded digest.
type api struct {
	origin   string
	style    Style
	kinds    map[Kind]digestKind
	document *document
}

func decodeDigest(data []byte, origin string, style Style) (*api, error) {
	var made struct {
		Kinds       []digestKind               `json:"kinds"`
		Definitions map[string]json.RawMessage `json:"definitions"`
	}
	if err := json.Unmarshal(data, &made); err != nil {
		return nil, fmt.Errorf("reading the digest of %s: %w", origin, err)
	}
	loaded := &api{origin, style, make(map[Kind]digestKind, len(made.Kinds)), &document{definitions: made.Definitions}}
	for _, kind := range made.Kinds {
		loaded.kinds[kind.Kind] = kind
	}
	return loaded, nil
}

// loadOpenAPI reads an OpenAPI document through the cache of digests.
func (s *sources) loadOpenAPI(data []byte, origin string, style Style, descriptions bool) (*api, error) {
	key := fmt.Sprintf("openapi-1-%t-%x", descriptions, sha256.Sum256(data))
	made, err := s.options.Fetcher.Derived(key, func() ([]byte, error) { return Digest(data, descriptions) })
	if err != nil {
		return nil, err
	}
	return decodeDigest(made, origin, style)
}

// schema returns the schema of a kind, or nil.
func (a *api) schema(kind Kind) *Schema {
	listed, found := a.kinds[kind]
	if !found {
		return nil
	}
	traits := Traits{Kind: kind, Style: a.style, ClusterScoped: listed.ClusterScoped, StatusSubresource: true}
	return &Schema{Traits: traits, Origin: a.origin, Root: a.document.definition(listed.Definition)}
}

func (a *api) sortedKinds() []Kind {
	return slices.SortedFunc(maps.Keys(a.kinds), func(a, b Kind) int { return cmp.Compare(a.String(), b.String()) })
}
