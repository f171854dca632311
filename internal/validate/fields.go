package validate

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

// mistake is what stops the server from decoding a resource.
type mistake struct {
	// rule is UnknownField, WrongType or InvalidValue.
	rule  finding.Rule
	path  manifest.Path
	value any
	// node is the value's schema or, for an unknown field, its parent's.
	node *schema.Node
	// detail says why a value of the right type is invalid.
	detail string
}

// fieldChecker holds values against their schemas. The server's pruning and
// decoding do the same, but need a whole schema compiled and give paths only as text.
type fieldChecker struct {
	// metadata is the schema of ObjectMeta.
	metadata *schema.Node
	// isTyped is set for values that are decoded into Go types, where null always means unset.
	isTyped  bool
	mistakes []mistake
}

func (c *resourceCheck) fieldChecker() fieldChecker {
	return fieldChecker{metadata: c.metadata, isTyped: c.schema.Style == schema.BuiltIn || c.schema.Style == schema.Aggregated}
}

// mistakes returns the resource's unknown fields and the values that cannot be decoded.
func (c *resourceCheck) mistakes() []mistake {
	f := c.fieldChecker()
	f.object(c.resource.Object, c.schema.Root, make(manifest.Path, 0, manifest.UsualDepth), true)
	if c.schema.Style == schema.Custom && c.schema.StatusSubresource {
		// The server drops the status before it looks at values.
		return slices.DeleteFunc(f.mistakes, func(found mistake) bool { return found.path[0].Key == "status" && found.rule != finding.UnknownField })
	}
	return f.mistakes
}

// fits reports whether a value would have no mistakes under a schema.
func (c *resourceCheck) fits(value any, node *schema.Node) bool {
	f := c.fieldChecker()
	f.value(value, node, nil)
	return len(f.mistakes) == 0
}

func (f *fieldChecker) value(value any, node *schema.Node, path manifest.Path) {
	if !f.hasType(value, node) {
		f.mistakes = append(f.mistakes, mistake{finding.WrongType, slices.Clone(path), value, node, ""})
		return
	}
	switch typed := value.(type) {
	case map[string]any:
		f.object(typed, node, path, node.Embedded)
	case []any:
		for i, item := range typed {
			if items := node.Items(); items != nil && (item != nil || items.Default == nil) {
				f.value(item, items, append(path, manifest.Step{Index: i, IsIndex: true}))
			}
		}
	default:
		if detail := undecodable(value, node.Format); f.isTyped && detail != "" {
			f.mistakes = append(f.mistakes, mistake{finding.InvalidValue, slices.Clone(path), value, node, detail})
		}
	}
}

// object checks a map. A resource may have apiVersion, kind and metadata whatever its schema lists.
func (f *fieldChecker) object(fields map[string]any, node *schema.Node, path manifest.Path, isResource bool) {
	for key, value := range fields {
		step := manifest.Step{Key: key}
		switch child := node.Child(step); {
		case isResource && key == "metadata":
			typed := fieldChecker{f.metadata, true, f.mistakes}
			typed.value(value, f.metadata, append(path, step))
			f.mistakes = typed.mistakes
		case child != nil && value != nil:
			f.value(value, child, append(path, step))
		case child == nil && !node.Open && (!isResource || key != "apiVersion" && key != "kind"):
			f.mistakes = append(f.mistakes, mistake{finding.UnknownField, path.Key(key), value, node, ""})
		}
	}
}

func (f *fieldChecker) hasType(value any, node *schema.Node) bool {
	takesTextOrNumber := node.IntOrString || node.Format == schema.FormatQuantity
	if node.Type == "" && !takesTextOrNumber {
		return true
	}
	switch value.(type) {
	case string:
		return node.Type == "string" || takesTextOrNumber
	case map[string]any:
		return node.Type == "object"
	case []any:
		return node.Type == "array"
	case int64:
		return node.Type == "integer" || node.Type == "number" || takesTextOrNumber
	case float64:
		return node.Type == "number" || node.Format == schema.FormatQuantity
	case bool:
		return node.Type == "boolean"
	default:
		return node.Nullable || f.isTyped
	}
}

// undecodable says why a Go type would not take a value of the right JSON type.
func undecodable(value any, format string) string {
	if number, isWhole := value.(int64); isWhole && format == "int32" && (number < math.MinInt32 || number > math.MaxInt32) {
		return "must fit in 32 bits"
	}
	text, isText := value.(string)
	if !isText {
		return ""
	}
	switch format {
	case schema.FormatQuantity:
		if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
			return "must be a quantity: a number, with or without one of the suffixes m, k, M, G, T, Ki, Mi, Gi and Ti"
		}
	case schema.FormatTime:
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return "must be a time such as 2006-01-02T15:04:05Z"
		}
	case schema.FormatMicroTime:
		if _, err := time.Parse(metav1.RFC3339Micro, text); err != nil {
			return "must be a time such as 2006-01-02T15:04:05.000000Z"
		}
	case "byte":
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return "must be base64"
		}
	}
	return ""
}

// withDefaults copies a value, dropping its nulls and filling in its defaults as a CRD's server does.
func (c *resourceCheck) withDefaults(value any, node *schema.Node, isRoot bool) any {
	if node == nil {
		return value
	}
	if value == nil && !node.Nullable {
		value = node.Default
	}
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, written := range value {
			child := c.child(node, manifest.Step{Key: key}, isRoot)
			if filled := c.withDefaults(written, child, false); filled != nil || child == nil || child.Nullable {
				fields[key] = filled
			}
		}
		for _, name := range node.Defaulted() {
			if child := node.Field(name); !hasKey(value, name) {
				fields[name] = c.withDefaults(child.Default, child, false)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = c.withDefaults(item, node.Items(), false)
		}
		return items
	}
	return value
}

// child returns the schema one step below a node, or nil. A resource's metadata is ObjectMeta whatever its schema lists.
func (c *resourceCheck) child(node *schema.Node, step manifest.Step, isRoot bool) *schema.Node {
	if node != nil && step.Key == "metadata" && (isRoot || node.Embedded) {
		return c.metadata
	}
	return node.Child(step)
}

// nodeAt returns the schema at a path, or nil.
func (c *resourceCheck) nodeAt(path manifest.Path) *schema.Node {
	node := c.schema.Root
	for i, step := range path {
		node = c.child(node, step, i == 0)
	}
	return node
}
