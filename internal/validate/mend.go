package validate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/spelling"
)

// mostListed is the longest list of fields or values that a message spells out.
const mostListed = 12

// mend reports each slip, and puts what was probably meant in a copy of the
// resource. The rules then find the other faults, and not this one's echoes.
func (rev *review) mend(slips []slip) {
	rev.mended = runtime.DeepCopyJSON(rev.resource.Object)
	slices.SortFunc(slips, func(a, b slip) int { return comparePaths(a.path, b.path) })
	refused := 0
	for _, found := range slips {
		rev.guessed = append(rev.guessed, found.path)
		put(rev.mended, found.path, nil)
		wasMended := false
		isWaived := rev.waiveSlip(found)
		if !isWaived {
			refused++
		}
		switch {
		case isWaived:
			wasMended = found.rule == finding.UnknownField
		case refused > mostFaults:
			rev.cutShort()
			return
		case found.rule == finding.UnknownField:
			wasMended = rev.mendField(found)
		case found.rule == finding.WrongType:
			wasMended = rev.mendType(found)
		default:
			rev.refuse(found.rule, found.path, false, rev.invalid(found.path, found.value, found.detail)+base64Hint(found))
		}
		if !wasMended {
			rev.lost = append(rev.lost, found)
		}
	}
}

func base64Hint(found slip) string {
	if found.node.Format == "byte" && found.path[0].Key == "data" {
		return "; plain text goes under stringData"
	}
	return ""
}

// put sets a value, making the maps on the way to it. Nil removes a key.
func put(object map[string]any, path manifest.Path, value any) {
	parent, steps := path[:len(path)-1].Follow(object)
	if steps < len(path)-1 || parent == nil {
		if value != nil {
			put(object, path[:len(path)-1], map[string]any{path[len(path)-1].Key: value})
		}
		return
	}
	switch parent := parent.(type) {
	case []any:
		if last := path[len(path)-1]; last.IsIndex && last.Index < len(parent) {
			parent[last.Index] = value
		}
	case map[string]any:
		if parent[path[len(path)-1].Key] = value; value == nil {
			delete(parent, path[len(path)-1].Key)
		}
	}
}

// valueAt returns what is written at a path.
func valueAt(object map[string]any, path manifest.Path) (value any, isWritten bool) {
	if value, steps := path.Follow(object); steps == len(path) {
		return value, true
	}
	return nil, false
}

// written returns the resource's value at a path, or nil.
func (rev *review) written(path manifest.Path) any {
	value, _ := valueAt(rev.resource.Object, path)
	return value
}

// nodeAt returns the schema at a path, or nil.
func (rev *review) nodeAt(path manifest.Path) *schema.Node {
	node := rev.schema.Root
	for i, step := range path {
		if node != nil && step.Key == "metadata" && (i == 0 || node.Embedded) {
			node = rev.metadata
		} else {
			node = node.Child(step)
		}
	}
	return node
}

// guess is where an unknown field may belong.
type guess struct {
	path manifest.Path
	hint string
}

func (rev *review) mendField(found slip) (wasMended bool) {
	message := "unknown field " + quote(found.path[len(found.path)-1].Key)
	guesses := rev.guesses(found)
	for _, guessed := range guesses {
		if taken, _ := valueAt(rev.mended, guessed.path); taken == nil && (found.value == nil || rev.fits(found.value, rev.nodeAt(guessed.path))) {
			rev.refuse(found.rule, found.path, true, message+"; "+guessed.hint)
			rev.guessed = append(rev.guessed, guessed.path)
			put(rev.mended, guessed.path, runtime.DeepCopyJSONValue(found.value))
			// A key with nothing under it has lost its fields to the indentation.
			return found.value != nil
		}
	}
	switch names := found.node.FieldNames(); {
	case len(guesses) > 0:
		message += "; " + guesses[0].hint
		// What is written there already answers for itself.
		if rev.written(guesses[0].path) == nil {
			rev.guessed = append(rev.guessed, guesses[0].path)
		}
	case len(names) > 0 && len(names) <= mostListed:
		message += "; the fields here are " + strings.Join(names, ", ")
	}
	rev.refuse(found.rule, found.path, true, message)
	return false
}

// guesses lists where an unknown field may belong, the likeliest first.
func (rev *review) guesses(found slip) []guess {
	parent, key := found.path[:len(found.path)-1], found.path[len(found.path)-1].Key
	names := found.node.FieldNames()
	if len(parent) == 0 && found.node.Field("metadata") == nil {
		names = append(names, "metadata")
	}
	var written, unwritten, maps []guess
	for _, name := range names {
		below := parent.Key(name)
		value, isWritten := valueAt(rev.resource.Object, below)
		if items := manifest.Get[[]any](value); len(items) > 0 {
			below = below.Index(len(items) - 1)
		}
		down := guess{below.Key(key), fmt.Sprintf("it belongs one level down, under %q", name)}
		switch node := rev.nodeAt(below); {
		case node == nil || name == "status":
		case node.Field(key) != nil && isWritten && slices.Contains(manifest.Get[[]any](node.Keywords, "required"), any(key)):
			written = slices.Insert(written, 0, down)
		case node.Field(key) != nil && isWritten:
			written = append(written, down)
		case node.Field(key) != nil:
			unwritten = append(unwritten, down)
		case node.Values() != nil && isWritten && isScalar(found.value):
			// An emptied map is the likeliest; after it, labels rather than annotations.
			down.hint = fmt.Sprintf("it may belong one level down, under %q", name)
			if maps = append(maps, down); value == nil || name == "labels" {
				slices.Reverse(maps)
			}
		}
	}
	if up := enclosing(parent); len(parent) > 0 && rev.nodeAt(up) != nil && (rev.nodeAt(up).Field(key) != nil || len(up) == 0 && key == "metadata") {
		written = append(written, guess{up.Key(key), fmt.Sprintf("it belongs one level up, beside %q", parent[len(up)].Key)})
	}
	var respelt []guess
	if name := spelling.Closest(key, names); name != "" {
		respelt = append(respelt, guess{parent.Key(name), fmt.Sprintf("did you mean %q?", name)})
		if spelling.Distance(key, name) == 0 {
			return respelt
		}
	}
	return slices.Concat(written, respelt, unwritten, maps)
}

// enclosing returns the path of the map that holds a value, passing over lists.
func enclosing(path manifest.Path) manifest.Path {
	end := len(path) - 1
	for end > 0 && path[end].IsIndex {
		end--
	}
	return path[:max(end, 0)]
}

// lastKey returns the name of the field that a path ends in, or in an item of.
func lastKey(path manifest.Path) string {
	if len(path) == 0 {
		return ""
	}
	return path[len(enclosing(path))].Key
}

func (rev *review) mendType(found slip) (wasMended bool) {
	message, meant := rev.wrongType(found.path, found.value, wantedTypes(found.node))
	rev.refuse(found.rule, found.path, false, message)
	if meant == nil || !rev.fits(meant, found.node) {
		return false
	}
	put(rev.mended, found.path, meant)
	// A scalar of the wrong type may be the wrong value too.
	return !isScalar(found.value) || !isScalar(meant)
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any, nil:
		return false
	}
	return true
}

func wantedTypes(node *schema.Node) []string {
	switch {
	case node.IntOrString:
		return []string{"integer", "string"}
	case node.Format == schema.FormatQuantity:
		return []string{"number", "string"}
	}
	return []string{node.Type}
}

// wrongType words a value that has none of the JSON types wanted, and returns what was probably meant, or nil.
func (rev *review) wrongType(path manifest.Path, value any, wanted []string) (message string, meant any) {
	names := make([]string, len(wanted))
	for i, jsonType := range wanted {
		names[i] = typeName(jsonType)
	}
	message = fmt.Sprintf("must be %s, not %s", strings.Join(names, " or "), rev.describe(path, value))
	wants := func(jsonType string) bool { return slices.Contains(wanted, jsonType) }
	switch typed := value.(type) {
	case bool, int64, float64:
		if wants("string") {
			text := rev.asWritten(path, value)
			if rev.hides(path) {
				return message + "; quote it", text
			}
			return fmt.Sprintf("%s; quote it: %q", message, text), text
		}
	case string:
		if number, err := strconv.ParseInt(typed, 10, 64); err == nil && (wants("integer") || wants("number")) {
			return message + "; remove the quotes", number
		}
		if (typed == "true" || typed == "false") && wants("boolean") {
			return message + "; remove the quotes", typed == "true"
		}
	}
	if value != nil && wants("array") {
		return message + `; start each item with "- "`, []any{runtime.DeepCopyJSONValue(value)}
	}
	if items := manifest.Get[[]any](value); len(items) == 1 && wants("object") {
		return message + `; remove the "- "`, runtime.DeepCopyJSONValue(items[0])
	}
	return message, nil
}
