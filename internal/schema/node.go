package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// Kubernetes' extensions to JSON Schema.
const (
	keyPreserve    = "x-kubernetes-preserve-unknown-fields"
	keyIntOrString = "x-kubernetes-int-or-string"
	keyEmbedded    = "x-kubernetes-embedded-resource"
)

// Formats that the digest of an OpenAPI document gives to types with their own decoding.
const (
	FormatQuantity  = "kubernetes-quantity"
	FormatTime      = "kubernetes-time"
	FormatMicroTime = "kubernetes-micro-time"
)

// Node is the schema of one value, read the way a CRD's is.
type Node struct {
	// Type is empty when any type will do.
	Type, Format string
	// Open means that fields not listed are kept.
	Open bool
	// Embedded marks an object that has its own apiVersion, kind and metadata.
	Embedded              bool
	Nullable, IntOrString bool
	// MayRecur marks a node that may contain itself, such as a definition reached by reference.
	MayRecur bool
	Default  any
	// Keywords is the schema as it was written. It must not be changed.
	Keywords map[string]any

	document      *document
	expand        sync.Once
	fields        map[string]*Node
	defaulted     []string
	items, values *Node
}

// Field returns the schema of a listed field, or nil.
func (n *Node) Field(name string) *Node { return n.Fields()[name] }

// Fields returns the listed fields, which the caller must not change.
func (n *Node) Fields() map[string]*Node { return n.expanded().fields }

// FieldNames returns the names of the listed fields, sorted.
func (n *Node) FieldNames() []string { return slices.Sorted(maps.Keys(n.Fields())) }

// Defaulted returns the names of the fields that have a default.
func (n *Node) Defaulted() []string { return n.expanded().defaulted }

// Items returns the schema of a list's items, or nil.
func (n *Node) Items() *Node { return n.expanded().items }

// Values returns the schema of a map's values, or nil.
func (n *Node) Values() *Node { return n.expanded().values }

// Child returns the schema one step down, or nil. The node may be nil.
func (n *Node) Child(step manifest.Step) *Node {
	if n == nil {
		return nil
	}
	if step.IsIndex {
		return n.Items()
	}
	if field := n.Field(step.Key); field != nil {
		return field
	}
	return n.Values()
}

func (n *Node) expanded() *Node {
	n.expand.Do(func() {
		properties := manifest.Get[map[string]any](n.Keywords, "properties")
		n.fields = make(map[string]*Node, len(properties))
		for name, property := range properties {
			field := n.document.node(manifest.Get[map[string]any](property), false)
			n.fields[name] = field
			if field.Default != nil {
				n.defaulted = append(n.defaulted, name)
			}
		}
		if items, isSchema := n.Keywords["items"].(map[string]any); isSchema {
			n.items = n.document.node(items, n.Open)
		}
		switch values := n.Keywords["additionalProperties"].(type) {
		case map[string]any:
			n.values = n.document.node(values, false)
		case bool:
			if values {
				// The server takes any value here but prunes the fields of every map in it, in lists too.
				n.values = n.document.node(map[string]any{"nullable": true}, false)
				n.values.expanded().items, n.values.MayRecur = n.values, true
			}
		}
	})
	return n
}

// document is what the nodes of one schema share.
type document struct {
	definitions map[string]json.RawMessage
	named       parallel.Memo[string, *Node]
	// isAcyclic says that no definition contains itself.
	isAcyclic bool
	// closes says which objects refuse the fields they do not list.
	closes closing
}

type closing int

const (
	// closesAll is how a CRD reads.
	closesAll closing = iota
	// closesListing suits a copy of a CRD's schema that has lost the extensions.
	closesListing
	// closesNone also drops types: another validator will judge the value.
	closesNone
)

// node wraps keywords. The items of an open list are open too.
func (d *document) node(keywords map[string]any, inOpenList bool) *Node {
	if name, isReference := referenceOf(keywords); isReference {
		return d.definition(name)
	}
	flag := func(key string) bool { return keywords[key] == true }
	node := &Node{
		Type:        manifest.Get[string](keywords, "type"),
		Format:      manifest.Get[string](keywords, "format"),
		Open:        flag(keyPreserve) || inOpenList || d.closes == closesListing && keywords["properties"] == nil && keywords["items"] == nil,
		Embedded:    flag(keyEmbedded),
		Nullable:    flag("nullable"),
		IntOrString: flag(keyIntOrString),
		Default:     keywords["default"],
		Keywords:    keywords,
		document:    d,
	}
	if d.closes == closesNone {
		node.Nullable = node.Nullable || slices.Contains(manifest.Get[[]any](keywords, "type"), "null")
		node.Type, node.Open, node.IntOrString, node.Embedded = "", true, false, false
	}
	return node
}

// definition returns a named node. One that is missing takes any value.
func (d *document) definition(name string) *Node {
	return d.named.Get(name, func() *Node {
		var keywords map[string]any
		if utiljson.Unmarshal(d.definitions[name], &keywords) != nil || keywords["$ref"] != nil {
			keywords = map[string]any{keyPreserve: true}
		}
		node := d.node(keywords, false)
		node.MayRecur = !d.isAcyclic
		return node
	})
}

const definitionsPrefix = "#/definitions/"

// referenceOf returns the name of the definition that a schema refers to.
func referenceOf(keywords map[string]any) (name string, isReference bool) {
	reference, isReference := keywords["$ref"].(string)
	return reference[strings.LastIndexByte(reference, '/')+1:], isReference
}

// place says where a schema stands in its parent: under which keyword and, for a property, which name.
type place struct{ keyword, name string }

// isBranch reports whether the schema adds to its parent, and describes no value below it.
func (p place) isBranch() bool { return slices.Contains(junctors(), p.keyword) }

func junctors() []string { return []string{"allOf", "anyOf", "oneOf", "not"} }

// withSubschemas copies a schema, passing each schema directly inside it through change.
func withSubschemas(keywords map[string]any, change func(map[string]any, place) map[string]any) map[string]any {
	changed := make(map[string]any, len(keywords))
	apply := func(value any, at place) any {
		if subschema, isSchema := value.(map[string]any); isSchema {
			return change(subschema, at)
		}
		return value
	}
	for keyword, value := range keywords {
		switch keyword {
		case "items", "additionalProperties", "not":
			value = apply(value, place{keyword: keyword})
		case "allOf", "anyOf", "oneOf":
			branches := slices.Clone(manifest.Get[[]any](value))
			for i, branch := range branches {
				branches[i] = apply(branch, place{keyword: keyword})
			}
			value = branches
		case "properties":
			properties := map[string]any{}
			for name, property := range manifest.Get[map[string]any](value) {
				properties[name] = apply(property, place{keyword, name})
			}
			value = properties
		}
		if keywords[keyword] != nil {
			changed[keyword] = value
		}
	}
	return changed
}

// withoutProse copies a schema, leaving out what only people read.
func withoutProse(keywords map[string]any, _ place) map[string]any {
	bare := withSubschemas(keywords, withoutProse)
	dropProse(bare)
	return bare
}

func dropProse(keywords map[string]any) {
	for _, keyword := range []string{"description", "title", "example", "externalDocs"} {
		delete(keywords, keyword)
	}
}
