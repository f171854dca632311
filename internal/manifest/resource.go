// Package manifest reads YAML and JSON as kubectl does, and remembers where
// each field stands.
//
// Values are what encoding/json would give, except that whole numbers are
// int64: the form Kubernetes calls unstructured. Everything here is read-only
// once built, and so safe to share between goroutines.
package manifest

import (
	"strings"
	"sync"
	"weak"

	"go.yaml.in/yaml/v3"
)

// Resource is one Kubernetes object.
type Resource struct {
	APIVersion, Kind, Namespace, Name string
	// Object must not be changed: targets share identical resources.
	Object map[string]any

	// annotations is part of Object. Rules read it many times for each resource.
	annotations map[string]any
	// node is nil when the resource was not read from YAML text, or reread can give it.
	node   *yaml.Node
	reread func() *Resource
}

// Item is a rendered resource and what is known of its source.
type Item struct {
	*Resource
	// File is the plain file that the resource was read from, in which case its positions are real.
	File string
	// Template is the Helm template that gave it, if that is in the repository.
	Template string
	// Repeated lists the keys that Helm printed twice.
	Repeated []Problem
}

// NewResource wraps an object that has no source text.
func NewResource(object map[string]any) *Resource {
	return &Resource{
		APIVersion: Get[string](object, "apiVersion"),
		Kind:       Get[string](object, "kind"),
		Namespace:  Get[string](object, "metadata", "namespace"),
		Name:       Get[string](object, "metadata", "name"),
		Object:     object,

		annotations: Get[map[string]any](object, "metadata", "annotations"),
	}
}

// Group returns the API group, which is empty for core kinds.
func (r *Resource) Group() string {
	if group, _, found := strings.Cut(r.APIVersion, "/"); found {
		return group
	}
	return ""
}

// Is reports whether the resource has this group and kind.
func (r *Resource) Is(group, kind string) bool { return r.Kind == kind && r.Group() == group }

// Annotation returns one annotation, or "".
func (r *Resource) Annotation(key string) string { return Get[string](r.annotations[key]) }

// PodTemplate returns where a workload holds its pod's metadata and spec.
func (r *Resource) PodTemplate() (path Path, isWorkload bool) {
	switch r.Group() + "/" + r.Kind {
	case "/Pod":
		return nil, true
	case "/PodTemplate":
		return Keys("template"), true
	case "/ReplicationController", "apps/Deployment", "apps/ReplicaSet", "apps/StatefulSet", "apps/DaemonSet", "batch/Job":
		return Keys("spec", "template"), true
	case "batch/CronJob":
		return Keys("spec", "jobTemplate", "spec", "template"), true
	}
	return nil, false
}

// Node returns the resource as it was written, or nil.
func (r *Resource) Node() *yaml.Node {
	if r.reread != nil {
		return r.reread().node
	}
	return r.node
}

// DropNodes frees the syntax trees of resources that are to be kept, and are not shared yet. Those
// are three quarters of their memory, and only a finding needs them. reread must parse the same items anew.
func DropNodes(items []Item, reread func() []Item) {
	var mu sync.Mutex
	var last weak.Pointer[[]Item] // it serves the findings that come together, and is then collected
	again := func() []Item {
		mu.Lock()
		defer mu.Unlock()
		parsed := last.Value()
		if parsed == nil {
			parsed = new(reread())
			last = weak.Make(parsed)
		}
		return *parsed
	}
	for i, item := range items {
		item.node, item.reread = nil, func() *Resource { return again()[i].Resource }
	}
}

// HasDroppedNodes reports whether DropNodes was called on the resource, so that to locate a field takes a new parse.
func (r *Resource) HasDroppedNodes() bool { return r.reread != nil }

// Position is a line and a column, both counted from 1.
type Position struct{ Line, Column int }

// Locate returns where a field stands: its key if atKey or if the value is a
// map or a list, else its value. For an absent field it gives the nearest
// parent. The zero Position means the resource has no source text.
func (r *Resource) Locate(path Path, atKey bool) Position {
	if r.Node() == nil {
		return Position{}
	}
	key, value, found := descend(r.Node(), path)
	if key != nil && (atKey || !found || value.Kind != yaml.ScalarNode || value.Line != key.Line) {
		value = key
	}
	return Position{value.Line, value.Column}
}

// Unquoted returns a scalar as it was written, if it was written without
// quotes: "on" or "1.10" where Object holds true or 1.1.
func (r *Resource) Unquoted(path Path) (string, bool) {
	if r.Node() == nil {
		return "", false
	}
	_, value, found := descend(r.Node(), path)
	value = Unalias(value)
	return value.Value, found && value.Kind == yaml.ScalarNode && value.Style == 0
}

// descend follows path as far as it leads. key is nil at the top and at list items.
func descend(node *yaml.Node, path Path) (key, value *yaml.Node, found bool) {
	value = node
	for _, step := range path {
		parent := Unalias(value)
		if step.IsIndex {
			if parent.Kind != yaml.SequenceNode || step.Index < 0 || step.Index >= len(parent.Content) {
				return key, value, false
			}
			key, value = nil, parent.Content[step.Index]
			continue
		}
		nextKey, nextValue := Entry(parent, step.Key)
		if nextKey == nil {
			return key, value, false
		}
		key, value = nextKey, nextValue
	}
	return key, value, true
}

// Entry finds the entry of a mapping that gives name its value, looking through merge keys.
func Entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, value = mapping.Content[i], mapping.Content[i+1]
		if !IsMerge(key) {
			if text, err := keyText(key); err == nil && text == name {
				return key, value
			}
			continue
		}
		for _, merged := range MergeSources(value) {
			if key, value = Entry(Unalias(merged), name); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// Unalias returns the node that an alias stands for, or any other node itself.
func Unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
