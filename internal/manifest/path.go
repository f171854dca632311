package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// Step is one move into a value: a key of a map or, when IsIndex, an item of a list.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
}

// Path leads from the top of a resource to a field. It need not exist.
type Path []Step

// UsualDepth is room enough for nearly every path, so that a walk can append steps without allocating.
const UsualDepth = 16

// Keys makes a path of map keys.
func Keys(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i].Key = key
	}
	return path
}

// PathIn makes a path of a JSON pointer's tokens. The value tells list indexes from keys that are numbers.
func PathIn(value any, tokens []string) Path {
	var path Path
	for _, token := range tokens {
		parent, _ := path.Follow(value)
		_, isList := parent.([]any)
		if index, err := strconv.Atoi(token); isList && err == nil {
			path = path.Index(index)
		} else {
			path = path.Key(token)
		}
	}
	return path
}

// Key returns a copy of the path that goes on to the given keys.
func (p Path) Key(keys ...string) Path { return slices.Concat(p, Keys(keys...)) }

// Index returns a copy of the path that goes on to a list item.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{Index: i, IsIndex: true}) }

// HasPrefix reports whether the path is prefix or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String writes the path as Kubernetes does: spec.ports[0].port, metadata.labels[a.b/c].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.IsIndex:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || strings.ContainsAny(step.Key, ".[]"):
			text.WriteString("[" + step.Key + "]")
		case i > 0:
			text.WriteString("." + step.Key)
		default:
			text.WriteString(step.Key)
		}
	}
	return text.String()
}

// Follow walks the path through a value as far as it leads. It returns the
// last value reached and the number of steps taken.
func (p Path) Follow(value any) (reached any, steps int) {
	for i, step := range p {
		var next any
		found := false
		switch container := value.(type) {
		case map[string]any:
			if !step.IsIndex {
				next, found = container[step.Key]
			}
		case []any:
			if found = step.IsIndex && step.Index >= 0 && step.Index < len(container); found {
				next = container[step.Index]
			}
		}
		if !found {
			return value, i
		}
		value = next
	}
	return value, len(p)
}

// Get returns the value at keys below value, or the zero T if there is none of that type.
func Get[T any](value any, keys ...string) T {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	typed, _ := value.(T)
	return typed
}
