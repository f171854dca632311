package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/finding"
)

// converter turns the nodes of one document into the values that
// sigs.k8s.io/yaml would give, which saves parsing the text twice.
type converter struct {
	nodes int
	// open holds the anchors being expanded, to catch one that contains itself.
	open     []*yaml.Node
	repeated []Problem
}

func faultAt(node *yaml.Node, rule finding.Rule, message string) *Problem {
	return &Problem{Severity: finding.Error, Rule: rule, Line: node.Line, Column: node.Column, Message: message}
}

func (c *converter) value(node *yaml.Node, path Path) (any, *Problem) {
	if c.nodes++; c.nodes > MaxNodes {
		if len(c.open) > 0 {
			node = c.open[0]
		}
		return nil, faultAt(node, finding.Limit, fmt.Sprintf("the document has more than %d nodes once aliases are expanded", MaxNodes))
	}
	switch node.Kind {
	case yaml.ScalarNode:
		value, err := Scalar(node)
		if err != nil {
			return nil, faultAt(node, finding.Syntax, err.Error())
		}
		return value, nil
	case yaml.AliasNode:
		if slices.Contains(c.open, node.Alias) {
			return nil, faultAt(node, finding.Limit, "the alias is inside its own anchor, so it would expand for ever")
		}
		c.open = append(c.open, node.Alias)
		value, fault := c.value(node.Alias, path)
		c.open = c.open[:len(c.open)-1]
		return value, fault
	}
	if len(path) >= MaxDepth {
		return nil, faultAt(node, finding.Limit, tooDeep)
	}
	if node.Kind == yaml.SequenceNode {
		return c.list(node, path)
	}
	return c.mapping(node, path)
}

func (c *converter) list(node *yaml.Node, path Path) (any, *Problem) {
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var fault *Problem
		if items[i], fault = c.value(item, append(path, Step{Index: i, IsIndex: true})); fault != nil {
			return nil, fault
		}
	}
	return items, nil
}

func (c *converter) mapping(node *yaml.Node, path Path) (any, *Problem) {
	fields := make(map[string]any, len(node.Content)/2)
	collided := false
	for i := 0; i < len(node.Content); i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if IsMerge(keyNode) {
			if fault := c.merge(fields, valueNode, append(path, Step{Key: keyNode.Value})); fault != nil {
				return nil, fault
			}
			continue
		}
		key, err := keyText(keyNode)
		if err != nil {
			return nil, faultAt(keyNode, finding.Syntax, err.Error())
		}
		value, fault := c.value(valueNode, append(path, Step{Key: key}))
		if fault != nil {
			return nil, fault
		}
		before := len(fields)
		fields[key] = value
		collided = collided || len(fields) == before
	}
	if collided && len(c.open) == 0 {
		c.noteRepeats(node, path)
	}
	return fields, nil
}

// merge applies a << entry. As in kubectl, it overrides keys written before it.
func (c *converter) merge(fields map[string]any, node *yaml.Node, path Path) *Problem {
	for _, source := range slices.Backward(MergeSources(node)) {
		value, fault := c.value(source, path)
		if fault != nil {
			return fault
		}
		merged, isMap := value.(map[string]any)
		if !isMap {
			return faultAt(source, finding.Syntax, "a merge key (<<) needs a map or a list of maps")
		}
		maps.Copy(fields, merged)
	}
	return nil
}

// noteRepeats records keys written twice. Overriding a merged key is no repeat.
func (c *converter) noteRepeats(mapping *yaml.Node, path Path) {
	firstAt := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		node := mapping.Content[i]
		if IsMerge(node) {
			continue
		}
		key, _ := keyText(node) // already converted once
		first, seen := firstAt[key]
		if !seen {
			firstAt[key] = i
			continue
		}
		line, lost, kept := mapping.Content[first].Line, mapping.Content[first+1], mapping.Content[i+1]
		fault := faultAt(node, finding.DuplicateKey, fmt.Sprintf("key %q is repeated, so its value on line %d is lost; keep one", key, line))
		fault.Path = path.Key(key)
		if lost.Kind == yaml.ScalarNode && kept.Kind == yaml.ScalarNode && lost.Value == kept.Value {
			fault.Severity = finding.Warning
		}
		c.repeated = append(c.repeated, *fault)
	}
}

// IsMerge reports whether a key is <<.
func IsMerge(key *yaml.Node) bool { return key.Value == "<<" && key.Tag == "!!merge" }

// MergeSources returns the maps that the value of a merge key names.
func MergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

func keyText(node *yaml.Node) (string, error) {
	node = Unalias(node)
	if node.Kind != yaml.ScalarNode {
		return "", errors.New("a map or a list cannot be a key; quote a value that starts with {{")
	}
	if _, isBool := oldBool(node.Value); node.Tag == "!!str" && !isBool {
		return node.Value, nil
	}
	value, err := Scalar(node)
	switch key := value.(type) {
	case nil:
		return "", errors.Join(err, errors.New("a key cannot be null; quote it"))
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), nil
	default:
		return fmt.Sprint(key), nil
	}
}

// Scalar returns the value of a scalar node. It leans on the tag that the
// parser resolved, and adds what YAML 1.1 reads differently.
func Scalar(node *yaml.Node) (any, error) {
	switch node.Tag {
	case "!!str", "!!bool":
		if node.Style == 0 || node.Tag == "!!bool" {
			if value, isBool := oldBool(node.Value); isBool {
				return value, nil
			}
		}
		return node.Value, nil
	case "!!null":
		return nil, nil
	case "!!int", "!!float":
		return number(node)
	case "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return nil, errors.New("the !!binary value is not base64")
		}
		return strings.ToValidUTF8(string(decoded), "\uFFFD"), nil
	default:
		return node.Value, nil
	}
}

func number(node *yaml.Node) (any, error) {
	if whole, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
		return whole, nil
	}
	var value float64
	if node.Decode(&value) != nil {
		return nil, errors.New("the value is not the number that its tag says")
	}
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return nil, errors.New("infinity and not-a-number cannot be sent to a cluster; quote the value")
	}
	// On its way through JSON, 1.0 becomes 1.
	if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
		return int64(value), nil
	}
	return value, nil
}

func oldBool(text string) (value, isBool bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}
