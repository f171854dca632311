package trace

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/manifest"
)

// addOperations adds a JSON patch as the fields that it sets. It reports whether the node is one.
func (c *flattener) addOperations(doc *document, list *yaml.Node) bool {
	found := false
	for _, operation := range list.Content {
		pointer, verb := child(operation, "path"), child(operation, "op")
		if pointer == nil || verb == nil {
			continue
		}
		found = true
		steps := pointerSteps(pointer.Value)
		if len(steps) == 0 || verb.Value == "test" {
			continue
		}
		var parent *entry
		for _, step := range steps[:len(steps)-1] {
			parent = &entry{document: doc, parent: parent, step: step}
		}
		last := steps[len(steps)-1]
		if value := child(operation, "value"); value != nil {
			c.add(doc, parent, last, pointer, value)
		} else {
			at := c.place(pointer)
			c.entries = append(c.entries, &entry{document: doc, parent: parent, step: last, keyAt: at, valueAt: at, removes: verb.Value == "remove"})
		}
	}
	return found
}

func pointerSteps(pointer string) manifest.Path {
	var steps manifest.Path
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for part := range strings.FieldsFuncSeq(pointer, func(r rune) bool { return r == '/' }) {
		if index, err := strconv.Atoi(part); err == nil {
			steps = append(steps, manifest.Step{Index: index, IsIndex: true})
		} else if part == "-" {
			steps = append(steps, manifest.Step{Index: -1, IsIndex: true})
		} else {
			steps = append(steps, manifest.Step{Key: unescape.Replace(part)})
		}
	}
	return steps
}

// pointerTo undoes pointerSteps.
func pointerTo(path manifest.Path) string {
	var pointer strings.Builder
	for _, step := range path {
		switch {
		case !step.IsIndex:
			pointer.WriteString("/" + escapePointer(step.Key))
		case step.Index < 0:
			pointer.WriteString("/-")
		default:
			pointer.WriteString("/" + strconv.Itoa(step.Index))
		}
	}
	return pointer.String()
}

func escapePointer(key string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(key) }
