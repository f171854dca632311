package manifest

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on what is read.
const (
	MaxFileSize  = 32 << 20
	MaxDepth     = 256
	MaxDocuments = 10_000
	MaxNodes     = 1_000_000
)

const tooDeep = "the document is nested more than 256 levels deep"

var errTooManyNodes = errors.New("the document is too large: it may have more than 1000000 nodes; split it")

// Document is one document of a file.
type Document struct {
	// Value is nil when Broken is set.
	Value any
	// Broken says why the document could not be read.
	Broken *Problem
	// Repeated lists keys written twice, as warnings where both have the same scalar. Value holds the last of each.
	Repeated []Problem
	node     *yaml.Node
}

// Parse reads every document of a YAML or JSON file, leaving out empty ones.
// A broken document does not hide those that follow it.
func Parse(data []byte) []Document {
	chunks, fault := Split(data)
	if fault != nil {
		return []Document{{Broken: fault}}
	}
	var documents []Document
	for _, chunk := range chunks {
		documents = append(documents, chunk.Parse()...)
	}
	return documents
}

// Parse reads the chunk, giving positions in the file it was cut from.
func (c Chunk) Parse() []Document {
	nodes, err := c.decode()
	if err != nil {
		if values, isJSON := c.asJSON(); isJSON {
			nodes, err = nil, nil
			for i := 0; i < len(values) && err == nil; i++ {
				var more []*yaml.Node
				more, err = values[i].decode()
				nodes = append(nodes, more...)
			}
		}
	}
	var documents []Document
	for _, node := range nodes {
		convert := converter{}
		if value, fault := convert.value(node, make(Path, 0, UsualDepth)); value != nil || fault != nil {
			documents = append(documents, Document{Value: value, Broken: fault, Repeated: convert.repeated, node: node})
		}
	}
	if err != nil {
		documents = append(documents, Document{Broken: c.syntaxFault(err)})
	}
	return documents
}

// decode returns the documents up to the first that does not parse.
func (c Chunk) decode() ([]*yaml.Node, error) {
	if mayHaveTooManyNodes(c.Text) {
		return nil, errTooManyNodes
	}
	var nodes []*yaml.Node
	lines := newLineCounter(c)
	for decoder := yaml.NewDecoder(bytes.NewReader(c.Text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nodes, err
		}
		lines.renumber(&document)
		nodes = append(nodes, document.Content[0])
	}
}

// mayHaveTooManyNodes judges by punctuation, since the parser builds a whole tree, at 200 bytes a node, and has no limit.
// No node comes without one of these marks, and a mark brings at most a key and a value. The
// count can be twice the truth, so the exact limit is left to the converter.
func mayHaveTooManyNodes(text []byte) bool {
	if len(text) <= MaxNodes {
		return false
	}
	most := 0
	for _, mark := range text {
		switch mark {
		case ',', ':', '?', '{':
			most += 2
		case '-', '[':
			most++
		}
	}
	return most > 2*MaxNodes
}

// Node returns the document as it was written.
func (d Document) Node() *yaml.Node { return d.node }

// Resources returns the objects in the document: itself or, for a list, its
// items. It is empty when the document is not a map.
func (d Document) Resources() []*Resource {
	object, isMap := d.Value.(map[string]any)
	if !isMap {
		return nil
	}
	resource := NewResource(object)
	resource.node = d.node
	listed, hasItems := object["items"]
	items, isList := listed.([]any)
	if !hasItems || !strings.HasSuffix(resource.Kind, "List") || !isList && listed != nil {
		return []*Resource{resource}
	}
	var resources []*Resource
	for i, value := range items {
		item := Document{Value: value}
		if d.node != nil {
			_, item.node, _ = descend(d.node, Keys("items").Index(i))
		}
		resources = append(resources, item.Resources()...)
	}
	return resources
}
