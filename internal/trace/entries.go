package trace

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// document is a YAML document of a source file, or one written inside a string of it.
type document struct {
	file                  string
	role                  kustomize.Role
	kind, namespace, name string
}

// entry is one entry of a map, or one item of a list, in a source file.
type entry struct {
	*document
	parent *entry
	step   manifest.Step
	// value is nil for the steps on the way through a JSON patch's path.
	value *yaml.Node
	// keyAt is where the entry starts, and valueAt where its value does.
	keyAt, valueAt manifest.Position
	// removes marks a patch that takes the field away.
	removes bool
}

// path returns the steps from the top of the document.
func (s *entry) path() manifest.Path {
	var path manifest.Path
	for ; s != nil; s = s.parent {
		path = append(path, s.step)
	}
	slices.Reverse(path)
	return path
}

// hasShape reports whether the entry is at path, whatever the list indexes.
func (s *entry) hasShape(path manifest.Path) bool {
	for _, step := range slices.Backward(path) {
		if s == nil || s.step.IsIndex != step.IsIndex || s.step.Key != step.Key {
			return false
		}
		s = s.parent
	}
	return s == nil
}

// text returns a scalar as it is written, or "".
func (s *entry) text() string {
	if s.value == nil || s.value.Kind != yaml.ScalarNode {
		return ""
	}
	return s.value.Value
}

// holds reports whether a scalar is, or is read as, the text of a rendered value.
func holds(node *yaml.Node, text string) bool {
	if node == nil || node.Kind != yaml.ScalarNode {
		return false
	}
	value, err := manifest.Scalar(node)
	return node.Value == text || err == nil && fmt.Sprint(value) == text || text != "" && asHelmPrints(node) == text
}

// asHelmPrints gives a long whole number as a template prints it, such as 1.2e+07, and "" for any other node.
func asHelmPrints(node *yaml.Node) string {
	if node == nil || node.Tag != "!!int" || len(node.Value) < len("1000000") {
		return ""
	}
	number, err := strconv.ParseFloat(node.Value, 64)
	if err != nil {
		return ""
	}
	return fmt.Sprint(number)
}

// section is one chunk of a file. It is parsed only if a question needs it.
type section struct {
	text []byte
	line int
	// kind is a guess from the text, and empty when there is none to make.
	kind    string
	entries func() []*entry
}

type fileKey struct {
	name string
	role kustomize.Role
}

func (t *Tracer) sections(name string, role kustomize.Role) []*section {
	return t.files.Get(fileKey{name, role}, func() []*section { return sectionsOf(name, role, t.index.Text(name)) })
}

var kindLine = regexp.MustCompile(`\Akind: *["']?(\w+)`)

func sectionsOf(name string, role kustomize.Role, text []byte) []*section {
	var sections []*section
	for chunk := range manifest.Chunks(text) {
		one := &section{text: chunk.Text, line: chunk.Line, entries: sync.OnceValue(func() []*entry {
			c := flattener{place: func(node *yaml.Node) manifest.Position {
				return manifest.Position{Line: node.Line, Column: node.Column}
			}}
			c.lines = func() [][]byte { return bytes.Split(chunk.Text, []byte("\n")) }
			c.firstLine = chunk.Line
			for _, parsed := range chunk.Parse() {
				c.addDocument(name, role, parsed)
			}
			return c.entries
		})}
		if i := bytes.Index(chunk.Text, []byte("\nkind:")); i >= 0 {
			if match := kindLine.FindSubmatch(chunk.Text[i+1 : min(i+100, len(chunk.Text))]); match != nil && !bytes.HasSuffix(match[1], []byte("List")) {
				one.kind = string(match[1])
			}
		}
		sections = append(sections, one)
	}
	return sections
}

// flattener flattens documents into entries.
type flattener struct {
	entries []*entry
	// place gives a node's position in the file, which for YAML inside a string is not the node's own.
	place     func(*yaml.Node) manifest.Position
	lines     func() [][]byte
	firstLine int
}

func (c *flattener) addDocument(file string, role kustomize.Role, parsed manifest.Document) {
	if parsed.Broken != nil {
		return
	}
	resources := parsed.Resources()
	if len(resources) == 0 && role == kustomize.Patch && c.addOperations(&document{file: file, role: role}, parsed.Node()) {
		return
	}
	if len(resources) == 0 {
		c.addChildren(&document{file: file, role: kustomize.Values}, nil, parsed.Node())
	}
	for _, resource := range resources {
		fixedName, _, _ := strings.Cut(resource.Name, "${") // Flux fills in the rest
		doc := &document{file: file, role: role, kind: resource.Kind, namespace: resource.Namespace, name: fixedName}
		if resource.APIVersion == "builtin" {
			doc.role = kustomize.Values // a plugin's settings: like values, they can end up anywhere
		}
		c.addChildren(doc, nil, resource.Node())
	}
}

func (c *flattener) addChildren(doc *document, parent *entry, node *yaml.Node) {
	switch node = manifest.Unalias(node); node.Kind {
	case yaml.SequenceNode:
		for i, item := range node.Content {
			c.add(doc, parent, manifest.Step{Index: i, IsIndex: true}, item, item)
		}
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			if !manifest.IsMerge(key) {
				c.add(doc, parent, manifest.Step{Key: key.Value}, key, value)
				continue
			}
			for _, merged := range manifest.MergeSources(value) {
				c.addChildren(doc, parent, merged)
			}
		}
	default:
	}
}

func (c *flattener) add(doc *document, parent *entry, step manifest.Step, key, value *yaml.Node) {
	value = manifest.Unalias(value)
	s := &entry{document: doc, parent: parent, step: step, value: value, keyAt: c.place(key), valueAt: c.place(value)}
	s.removes = doc.role == kustomize.Patch && value.Tag == "!!null"
	c.entries = append(c.entries, s)
	if value.Kind != yaml.ScalarNode {
		c.addChildren(doc, s, value)
		return
	}
	holder := step.Key
	if step.IsIndex && parent != nil {
		holder = parent.step.Key
	}
	switch holder {
	case "patch", "patches", "templatePatch", "patchesStrategicMerge", "transformers", "generators":
		c.addEmbedded(s, kustomize.Patch)
	case "values", "inline":
		c.addEmbedded(s, kustomize.Values)
	}
}

// addEmbedded adds the YAML that is written inside a string.
func (c *flattener) addEmbedded(outer *entry, role kustomize.Role) {
	if !strings.Contains(outer.text(), ":") {
		return
	}
	lines := c.lines()
	inner := flattener{lines: c.lines, firstLine: c.firstLine, place: func(node *yaml.Node) manifest.Position {
		// A literal block keeps its lines. In any other string the text has to be looked for.
		from := outer.valueAt.Line
		if outer.value.Style == yaml.LiteralStyle {
			from += node.Line
		}
		for line := from; line-c.firstLine < len(lines); line++ {
			if column := bytes.Index(lines[line-c.firstLine], []byte(node.Value)); column >= 0 {
				return manifest.Position{Line: line, Column: column + 1}
			}
			if outer.value.Style == yaml.LiteralStyle {
				break
			}
		}
		return manifest.Position{Line: from}
	}}
	for _, parsed := range manifest.Parse([]byte(outer.text())) {
		inner.addDocument(outer.file, role, parsed)
	}
	c.entries = append(c.entries, inner.entries...)
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	_, value := manifest.Entry(manifest.Unalias(mapping), key)
	return value
}
