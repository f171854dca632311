package render

import (
	"crypto/sha256"
	"fmt"
	"sync"

	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/manifest"
)

// decoded is what some text that a worker printed holds.
type decoded struct {
	items  []manifest.Item
	fault  *manifest.Problem
	isList bool
	// whole is set for a chart's CRD, of which items has only the outline. Its schemas are
	// most of what charts print, and a run that only looks for other objects never needs them.
	whole func() decoded
	text  []byte
}

// decode turns a worker's result into resources.
func (p *Pool) decode(done result) *Output {
	fail := func(problem manifest.Problem) *Output {
		return &Output{Problems: []manifest.Problem{problem}, Failed: true, Trail: done.Trail}
	}
	if done.Problem != nil {
		return fail(*done.Problem)
	}
	output := &Output{Trail: done.Trail}
	for _, object := range done.Objects {
		one := p.resources.Get(sha256.Sum256(object), func() decoded { return decodeObject(object) })
		if one.fault != nil {
			return fail(*one.fault)
		}
		output.documents = append(output.documents, ready(Batch{Items: one.items}))
	}
	for _, printed := range done.Documents {
		chunks, fault := manifest.Split(printed.Text)
		if fault != nil {
			return fail(unreadableOutput(printed, fault))
		}
		for _, chunk := range chunks {
			one := p.resources.Get(sha256.Sum256(chunk.Text), func() decoded { return decodeOutline(chunk) })
			if one.whole != nil && printed.IsCRD && printed.Template != "" { // the repository's own, which Helm has not parsed
				one = one.whole()
			}
			if one.fault != nil {
				return fail(unreadableOutput(printed, one.fault))
			}
			output.documents = append(output.documents, one.document(printed))
		}
	}
	return output
}

func (d decoded) document(printed helm.Document) *document {
	if d.whole == nil {
		return ready(d.batch(printed))
	}
	outline := d.items[0].Resource
	words := fmt.Appendln(nil, outline.APIVersion, outline.Kind, manifest.Get[string](outline.Object, "spec", "group"))
	return &document{text: words, crd: &CRD{outline, d.text}, parse: func() Batch { return d.whole().batch(printed) }}
}

func (d decoded) batch(printed helm.Document) (batch Batch) {
	if d.fault != nil {
		batch.Problems = []manifest.Problem{unreadableOutput(printed, d.fault)}
	}
	for _, item := range d.items {
		item.Template = printed.Template
		batch.Items = append(batch.Items, item)
	}
	return batch
}

func decodeObject(data []byte) decoded {
	var object map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &object) != nil {
		return decoded{fault: overLimit("a rendered resource is nested too deeply to be read")}
	}
	return decoded{items: []manifest.Item{{Resource: manifest.NewResource(object)}}}
}

// decodeOutline leaves the schemas of a CRD for later, and reads anything else whole.
func decodeOutline(chunk manifest.Chunk) decoded {
	if outline, wasCut := manifest.Outline(chunk.Text); wasCut {
		if one := decodeYAML(manifest.Chunk{Text: outline, Line: 1}); len(one.items) == 1 && one.items[0].Kind == crdKind && !one.isList {
			one.text, one.whole = chunk.Text, sync.OnceValue(func() decoded { return decodeYAML(chunk) })
			return one
		}
	}
	return decodeYAML(chunk)
}

func decodeYAML(chunk manifest.Chunk) decoded {
	one := parseYAML(chunk)
	manifest.DropNodes(one.items, func() []manifest.Item { return parseYAML(chunk).items })
	return one
}

func parseYAML(chunk manifest.Chunk) (one decoded) {
	for _, document := range chunk.Parse() {
		if document.Broken != nil {
			return decoded{fault: document.Broken}
		}
		resources := document.Resources()
		one.isList = one.isList || manifest.Get[any](document.Value, "items") != nil
		for _, resource := range resources {
			item := manifest.Item{Resource: resource}
			if len(resources) == 1 {
				item.Repeated = document.Repeated
			}
			one.items = append(one.items, item)
		}
	}
	return one
}

func unreadableOutput(document helm.Document, fault *manifest.Problem) manifest.Problem {
	problem := manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Message: fmt.Sprintf("the output of %s cannot be read: %s", document.Source, fault.Message)}
	if fault.Rule == finding.Limit {
		problem.Rule = finding.Limit
	}
	return problem.In(document.Template)
}
