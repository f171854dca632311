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

// fix reports each mistake, and puts what was probably meant in a copy of the
// resource. The rules then find the other faults, and none that follows from this one.
func (c *resourceCheck) fix(mistakes []mistake) {
	c.fixed = runtime.DeepCopyJSON(c.resource.Object)
	slices.SortFunc(mistakes, func(a, b mistake) int { return comparePaths(a.path, b.path) })
	refused := 0
	for _, found := range mistakes {
		c.guessed = append(c.guessed, found.path)
		put(c.fixed, found.path, nil)
		wasFixed := false
		isWaived := c.waiveMistake(found)
		if !isWaived {
			refused++
		}
		switch {
		case isWaived:
			wasFixed = found.rule == finding.UnknownField
		case refused > mostFaults:
			c.leaveOut(found.path, string(found.rule))
			continue
		case found.rule == finding.UnknownField:
			wasFixed = c.fixField(found)
		case found.rule == finding.WrongType:
			wasFixed = c.fixType(found)
		default:
			c.refuse(found.rule, found.path, false, c.invalid(found.path, found.value, found.detail)+base64Hint(found))
		}
		if !wasFixed {
			c.lost = append(c.lost, found)
		}
	}
}

func base64Hint(found mistake) string {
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
func (c *resourceCheck) written(path manifest.Path) any {
	value, _ := valueAt(c.resource.Object, path)
	return value
}

// guess is where an unknown field may belong.
type guess struct {
	path manifest.Path
	hint string
	// move is set if the field would keep its name and go into a map that is written.
	move manifest.Correction
}

func (c *resourceCheck) fixField(found mistake) (wasFixed bool) {
	message := "unknown field " + quote(found.path[len(found.path)-1].Key)
	guesses := c.guesses(found)
	defer c.correct(c.fieldCorrection(found, guesses))
	for _, guessed := range guesses {
		if found.value == nil || c.fits(found.value, c.nodeAt(guessed.path)) {
			c.refuse(found.rule, found.path, true, message+"; "+guessed.hint)
			c.guessed = append(c.guessed, guessed.path)
			put(c.fixed, guessed.path, runtime.DeepCopyJSONValue(found.value))
			// A key with nothing under it has lost its fields to the indentation.
			return found.value != nil
		}
	}
	switch names := found.node.FieldNames(); {
	case len(guesses) > 0:
		message += "; " + guesses[0].hint
		c.guessed = append(c.guessed, guesses[0].path)
	case len(names) > 0 && len(names) <= mostListed:
		if len(found.path) == 1 || found.node.Embedded {
			names = slices.Compact(slices.Sorted(slices.Values(append(names, "apiVersion", "kind", "metadata"))))
		}
		message += "; the fields here are " + strings.Join(names, ", ")
	}
	c.refuse(found.rule, found.path, true, message)
	return false
}

// guesses lists where an unknown field may belong, the likeliest first. None would repeat a key.
func (c *resourceCheck) guesses(found mistake) []guess {
	parent, key := found.path[:len(found.path)-1], found.path[len(found.path)-1].Key
	names := found.node.FieldNames()
	if len(parent) == 0 && found.node.Field("metadata") == nil {
		names = append(names, "metadata")
	}
	var written, unwritten, related, maps []guess
	for _, name := range names {
		below := parent.Key(name)
		if endsInWord(name, key) || endsInWord(key, name) {
			related = append(related, guess{path: below, hint: fmt.Sprintf("did you mean %q?", name)})
		}
		value, isWritten := valueAt(c.resource.Object, below)
		if items := manifest.Get[[]any](value); len(items) > 0 {
			below = below.Index(len(items) - 1)
		}
		down := guess{path: below.Key(key), hint: fmt.Sprintf("it belongs one level down, under %q", name)}
		// Any key would do in a map of labels, unless that has lost its content to the indentation.
		if isWritten && (value == nil || c.nodeAt(below) != nil && c.nodeAt(below).Field(key) != nil) {
			down.move = manifest.Correction{Action: manifest.MoveDown, From: key, To: name}
		}
		switch node := c.nodeAt(below); {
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
	if up := enclosing(parent); len(parent) > 0 && c.nodeAt(up) != nil && (c.nodeAt(up).Field(key) != nil || len(up) == 0 && key == "metadata") {
		written = append(written, guess{up.Key(key), fmt.Sprintf("it belongs one level up, beside %q", parent[len(up)].Key),
			manifest.Correction{Action: manifest.MoveUp, From: key, To: parent[len(up)].Key}})
	}
	var respelt []guess
	if name := spelling.Closest(key, names); name != "" {
		respelt = append(respelt, guess{path: parent.Key(name), hint: fmt.Sprintf("did you mean %q?", name)})
		if spelling.Distance(key, name) == 0 {
			return slices.DeleteFunc(respelt, c.isTaken)
		}
	}
	return slices.DeleteFunc(slices.Concat(written, respelt, unwritten, related, maps), c.isTaken)
}

// isTaken reports whether a guess's key is written already, or has been given to another unknown field.
func (c *resourceCheck) isTaken(guessed guess) bool {
	_, isWritten := valueAt(c.resource.Object, guessed.path)
	_, isGiven := valueAt(c.fixed, guessed.path)
	return isWritten || isGiven
}

// endsInWord reports whether a name in camel case ends in a word, as secretName does in name.
func endsInWord(name, word string) bool {
	return word != "" && len(name) > len(word) && strings.HasSuffix(name, strings.ToUpper(word[:1])+word[1:])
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

func (c *resourceCheck) fixType(found mistake) (wasFixed bool) {
	message, meant := c.wrongType(found.path, found.value, wantedTypes(found.node))
	c.refuse(found.rule, found.path, false, message)
	c.correct(typeCorrection(found.value, wantedTypes(found.node)))
	if meant == nil || !c.fits(meant, found.node) {
		return false
	}
	put(c.fixed, found.path, meant)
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

// wrongType describes a value that has none of the JSON types wanted, and returns what was probably meant, or nil.
func (c *resourceCheck) wrongType(path manifest.Path, value any, wanted []string) (message string, meant any) {
	names := make([]string, len(wanted))
	for i, jsonType := range wanted {
		names[i] = typeName(jsonType)
	}
	message = fmt.Sprintf("must be %s, not %s", strings.Join(names, " or "), c.describe(path, value))
	wants := func(jsonType string) bool { return slices.Contains(wanted, jsonType) }
	switch typed := value.(type) {
	case bool, int64, float64:
		if wants("string") {
			text := c.asWritten(path, value)
			if c.hides(path) {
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
