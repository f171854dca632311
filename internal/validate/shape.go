package validate

import (
	"encoding/base64"
	"maps"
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

// slip is a fault that stops the server from decoding a resource.
type slip struct {
	// rule is UnknownField, WrongType or InvalidValue.
	rule  finding.Rule
	path  manifest.Path
	value any
	// node is the value's schema or, for an unknown field, its parent's.
	node *schema.Node
	// detail says why a value of the right type is invalid.
	detail string
}

// shaper holds a value against its schema. It copies only the maps and lists that it has to change.
type shaper struct {
	metadata *schema.Node
	// isTyped is set for values that are decoded into Go types, where null always means unset.
	isTyped bool
	// keepsNulls saves the work of dropping them where decoding will.
	keepsNulls bool
	path       manifest.Path
	slips      []slip
}

func (rev *review) shaper() shaper {
	style := rev.schema.Style
	return shaper{
		metadata:   rev.metadata,
		isTyped:    style == schema.BuiltIn || style == schema.Aggregated,
		keepsNulls: style == schema.BuiltIn,
		path:       make(manifest.Path, 0, 16),
	}
}

// shape returns the object with nulls dropped and defaults filled in, and its slips.
func (rev *review) shape(object map[string]any) (map[string]any, []slip) {
	s := rev.shaper()
	decoded, _ := s.object(object, rev.schema.Root, true)
	if len(s.slips) > 0 && rev.schema.Style == schema.Custom && rev.schema.StatusSubresource {
		// The server drops the status before it looks at values.
		s.slips = slices.DeleteFunc(s.slips, func(found slip) bool { return found.path[0].Key == "status" && found.rule != finding.UnknownField })
	}
	return decoded, s.slips
}

// fits reports whether a value would have no slips under a schema.
func (rev *review) fits(value any, node *schema.Node) bool {
	s := rev.shaper()
	s.value(value, node)
	return len(s.slips) == 0
}

func (s *shaper) note(rule finding.Rule, value any, node *schema.Node, detail string) {
	s.slips = append(s.slips, slip{rule, slices.Clone(s.path), value, node, detail})
}

func (s *shaper) value(value any, node *schema.Node) (result any, changed bool) {
	if !s.hasType(value, node) {
		s.note(finding.WrongType, value, node, "")
		return value, false
	}
	switch typed := value.(type) {
	case map[string]any:
		if result, changed := s.object(typed, node, node.Embedded); changed {
			return result, true
		}
	case []any:
		if result, changed := s.list(typed, node); changed {
			return result, true
		}
	default:
		if s.isTyped && node.Format != "" {
			if detail := undecodable(value, node.Format); detail != "" {
				s.note(finding.InvalidValue, value, node, detail)
			}
		}
	}
	return value, false
}

func (s *shaper) hasType(value any, node *schema.Node) bool {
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
		return node.Nullable || s.isTyped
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

func (s *shaper) list(items []any, node *schema.Node) (result []any, changed bool) {
	itemNode := node.Items()
	if itemNode == nil {
		return items, false
	}
	result = items
	s.path = append(s.path, manifest.Step{IsIndex: true})
	for i, item := range items {
		s.path[len(s.path)-1].Index = i
		var isNew bool
		if item == nil && !itemNode.Nullable && itemNode.Default != nil {
			item, isNew = s.defaultOf(itemNode), true
		} else {
			item, isNew = s.value(item, itemNode)
		}
		if isNew {
			if !changed {
				result, changed = slices.Clone(items), true
			}
			result[i] = item
		}
	}
	s.path = s.path[:len(s.path)-1]
	return result, changed
}

// object checks a map. A resource may have apiVersion, kind and metadata whatever its schema lists.
func (s *shaper) object(fields map[string]any, node *schema.Node, isResource bool) (result map[string]any, changed bool) {
	result = fields
	edit := func() map[string]any {
		if !changed {
			result, changed = maps.Clone(fields), true
		}
		return result
	}
	listed, values := node.Fields(), node.Values()
	s.path = append(s.path, manifest.Step{})
	for key, value := range fields {
		s.path[len(s.path)-1].Key = key
		child := listed[key]
		wasTyped := s.isTyped
		if isResource && key == "metadata" {
			child, s.isTyped = s.metadata, true
		} else if child == nil {
			child = values
		}
		switch {
		case child == nil:
			if !node.Open && (!isResource || key != "apiVersion" && key != "kind") {
				s.note(finding.UnknownField, value, node, "")
			}
		case value != nil:
			if decoded, isNew := s.value(value, child); isNew {
				edit()[key] = decoded
			}
		case child.Nullable || s.keepsNulls:
		case child.Default != nil:
			edit()[key] = s.defaultOf(child)
		default:
			delete(edit(), key)
		}
		s.isTyped = wasTyped
	}
	s.path = s.path[:len(s.path)-1]
	for _, name := range node.Defaulted() {
		if _, isSet := fields[name]; !isSet {
			edit()[name] = s.defaultOf(listed[name])
		}
	}
	return result, changed
}

// defaultOf returns a default with the defaults inside it filled in. Its slips are not the resource's.
func (s *shaper) defaultOf(node *schema.Node) any {
	before := len(s.slips)
	value, _ := s.value(node.Default, node)
	s.slips = s.slips[:before]
	return value
}
