package apply

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
)

// Repeat is two items of a list that the field manager cannot tell apart.
type Repeat struct {
	List          manifest.Path
	First, Second int
	// Keys names the fields that identify an item. A set has none.
	Keys []string
}

// mostSuspects bounds the work on one object.
const mostSuspects = 200

// Repeats returns the repeated items of an object. The schema names the suspects, and the
// field manager judges each pair alone, since its errors have no path that can be followed.
func (k Kind) Repeats(object map[string]any) []Repeat {
	var suspects []Repeat
	path := make(manifest.Path, 0, manifest.UsualDepth)
	for key, value := range object {
		findSuspects(&suspects, k.child(key), value, append(path, manifest.Step{Key: key}))
	}
	slices.SortStableFunc(suspects, func(a, b Repeat) int { return cmp.Compare(a.List.String(), b.List.String()) })
	return slices.DeleteFunc(suspects[:min(len(suspects), mostSuspects)], func(suspect Repeat) bool {
		list, _ := suspect.List.Follow(object)
		items := manifest.Get[[]any](list)
		pair := []any{withoutChildren(items[suspect.First]), withoutChildren(items[suspect.Second])}
		trial := &unstructured.Unstructured{Object: manifest.Get[map[string]any](only(object, suspect.List, pair))}
		types, err := k.Types(trial.Object)
		if err != nil {
			return true // the server would not have taken such a CRD
		}
		_, strict := types.ObjectToTyped(trial)
		_, lenient := types.ObjectToTyped(trial, typed.AllowDuplicates)
		return strict == nil || lenient != nil
	})
}

func findSuspects(suspects *[]Repeat, node *schema.Node, value any, path manifest.Path) {
	if node == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if !isScalar(child) {
				step := manifest.Step{Key: key}
				findSuspects(suspects, node.Child(step), child, append(path, step))
			}
		}
	case []any:
		if listType := node.Keywords[keyListType]; len(value) > 1 && (listType == "map" || listType == "set") {
			*suspects = append(*suspects, suspectsIn(value, node, path)...)
		}
		for i, item := range value {
			findSuspects(suspects, node.Items(), item, append(path, manifest.Step{Index: i, IsIndex: true}))
		}
	}
}

// suspectsIn pairs the items that have the same first key, and differ in no other that both write out.
func suspectsIn(items []any, node *schema.Node, path manifest.Path) (suspects []Repeat) {
	var keys []string
	for _, key := range manifest.Get[[]any](node.Keywords[keyListKeys]) {
		keys = append(keys, manifest.Get[string](key))
	}
	earlier := make(map[any][]int, len(items))
	for second, item := range items {
		identity := manifest.Get[any](item, keys[:min(1, len(keys))]...)
		if !isScalar(identity) {
			continue
		}
		for _, first := range earlier[identity] {
			differs := func(key string) bool {
				a, b := manifest.Get[any](items[first], key), manifest.Get[any](item, key)
				return a != nil && b != nil && isScalar(a) && a != b
			}
			if !slices.ContainsFunc(keys, differs) && len(suspects) < mostSuspects {
				suspects = append(suspects, Repeat{slices.Clone(path), first, second, keys})
			}
		}
		if len(earlier[identity]) < mostSuspects {
			earlier[identity] = append(earlier[identity], second)
		}
	}
	return suspects
}

// only copies the way to a path, with the scalars that identify its items, and puts last at its end.
func only(value any, path manifest.Path, last any) any {
	if len(path) == 0 {
		return last
	}
	child, _ := path[:1].Follow(value)
	if path[0].IsIndex {
		return []any{only(child, path[1:], last)}
	}
	fields := manifest.Get[map[string]any](withoutChildren(value))
	fields[path[0].Key] = only(child, path[1:], last)
	return fields
}

func withoutChildren(value any) any {
	fields, isMap := value.(map[string]any)
	if !isMap {
		return value
	}
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, child any) bool { return !isScalar(child) })
	return fields
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}
