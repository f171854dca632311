package deploy

import (
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Ignored is the fields of some objects that a tool leaves out when it compares git with the cluster.
type Ignored struct {
	// Group and Kind are patterns. An empty Namespace or Name matches any.
	Group, Kind, Namespace, Name string
	Fields                       Fields
}

// Fields is a set of paths, each made of keys, list indexes and EveryItem.
type Fields [][]string

// EveryItem is the step to all the items of a list or a map.
const EveryItem = "[]"

// IgnoredFields returns the fields of the object in which a difference starts no sync.
func (o *Object) IgnoredFields() (fields Fields) {
	for _, one := range o.Deployment.Policy.Ignored {
		isGroup, _ := path.Match(one.Group, o.Group()) // a bad pattern matches nothing
		isKind, _ := path.Match(one.Kind, o.Kind)
		if isGroup && isKind && (one.Name == "" || one.Name == o.Name) && (one.Namespace == "" || one.Namespace == o.Destination()) {
			fields = append(fields, one.Fields...)
		}
	}
	return fields
}

// Restore returns an object with the fields as they are in another. It changes neither.
func (f Fields) Restore(object, from map[string]any) map[string]any {
	for _, steps := range f {
		object = manifest.Get[map[string]any](restore(object, from, steps))
	}
	return object
}

func restore(value, from any, steps []string) any {
	if len(steps) == 0 {
		return from
	}
	selects := func(key string) bool { return steps[0] == key || steps[0] == EveryItem }
	if items, isList := value.([]any); isList {
		items = slices.Clone(items)
		olds := manifest.Get[[]any](from)
		for i := range min(len(items), len(olds)) {
			if manifest.Get[any](items[i], "name") == nil {
				return from // a patch cannot address such items, so it brings back the whole list
			}
			if selects(strconv.Itoa(i)) {
				items[i] = restore(items[i], olds[i], steps[1:])
			}
		}
		return items
	}
	fields, olds := manifest.Get[map[string]any](value), manifest.Get[map[string]any](from)
	restored := map[string]any{}
	maps.Copy(restored, fields)
	for _, either := range []map[string]any{fields, olds} {
		for key := range either {
			if !selects(key) {
				continue
			}
			if restored[key] = restore(fields[key], olds[key], steps[1:]); restored[key] == nil {
				delete(restored, key)
			}
		}
	}
	if fields == nil && len(restored) == 0 {
		return value
	}
	return restored
}
