package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	crdKind       = "CustomResourceDefinition"
	crdAPIVersion = "apiextensions.k8s.io/v1"
)

// Definition is one CustomResourceDefinition. Its schemas are parsed on demand.
type Definition struct {
	Group, Kind, Plural string
	// APIVersions holds the group/version of each version that it serves.
	APIVersions []string
	// Origin names the file or the source that holds it.
	Origin string

	// Exactly one of text and object is set.
	text   []byte
	object map[string]any

	load    sync.Once
	schemas []*Schema
	err     error
}

// IndexFile returns the CRDs in a YAML or JSON file. It keeps data.
func IndexFile(name string, data []byte) []*Definition {
	var definitions []*Definition
	for chunk := range manifest.Chunks(data) {
		if bytes.Contains(chunk.Text, []byte("openAPIV3Schema")) {
			definitions = append(definitions, indexChunk(name, chunk)...)
		}
	}
	return definitions
}

func indexChunk(name string, chunk manifest.Chunk) []*Definition {
	if outline, wasCut := manifest.Outline(chunk.Text); wasCut {
		for _, document := range (manifest.Chunk{Text: outline, Line: 1}).Parse() {
			if definition := FromOutline(name, manifest.NewResource(manifest.Get[map[string]any](document.Value)), chunk.Text); definition != nil {
				return []*Definition{definition}
			}
			if document.Broken != nil && bytes.Contains(outline, []byte("{{")) {
				return nil // a chart's template
			}
		}
	}
	// It is JSON or a list, or has aliases for what was cut.
	var definitions []*Definition
	for _, document := range chunk.Parse() {
		for _, resource := range document.Resources() {
			if definition := FromResource(name, resource); definition != nil {
				definitions = append(definitions, definition)
			}
		}
	}
	return definitions
}

// FromOutline is FromResource for a CRD whose schemas are only in its text. With no text, the resource is whole.
func FromOutline(origin string, outline *manifest.Resource, text []byte) *Definition {
	definition := FromResource(origin, outline)
	if definition != nil && text != nil {
		definition.text, definition.object = text, nil
	}
	return definition
}

// FromResource returns the definition that a resource makes, or nil unless it is a whole CRD.
func FromResource(origin string, r *manifest.Resource) *Definition {
	if r.Kind != crdKind || r.APIVersion != crdAPIVersion {
		return nil
	}
	text := func(keys ...string) string { return manifest.Get[string](r.Object["spec"], keys...) }
	definition := &Definition{Group: text("group"), Kind: text("names", "kind"), Plural: text("names", "plural"), Origin: origin, object: r.Object}
	for _, version := range servedVersions(r.Object) {
		definition.APIVersions = append(definition.APIVersions, version.Traits.APIVersion())
	}
	if definition.Group == "" || definition.Kind == "" || text("scope") == "" || definition.APIVersions == nil {
		return nil
	}
	return definition
}

// crdVersion is one served version of a CRD, in the form that is cached.
type crdVersion struct {
	Traits   Traits         `json:"traits"`
	Keywords map[string]any `json:"schema"`
}

func (v crdVersion) schema(origin string) *Schema {
	return &Schema{Traits: v.Traits, Origin: origin, Root: (&document{closes: closesAll}).node(v.Keywords, false)}
}

func servedVersions(crd map[string]any) []crdVersion {
	var served []crdVersion
	spec := crd["spec"]
	for _, version := range manifest.Get[[]any](spec, "versions") {
		keywords := manifest.Get[map[string]any](version, "schema", "openAPIV3Schema")
		if !manifest.Get[bool](version, "served") || len(keywords) == 0 {
			continue
		}
		traits := Traits{
			Kind:              Kind{manifest.Get[string](spec, "group"), manifest.Get[string](version, "name"), manifest.Get[string](spec, "names", "kind")},
			Style:             Custom,
			ClusterScoped:     manifest.Get[string](spec, "scope") == "Cluster",
			StatusSubresource: manifest.Get[map[string]any](version, "subresources", "status") != nil,
			ReplicasPath:      manifest.Get[string](version, "subresources", "scale", "specReplicasPath"),
		}
		if manifest.Get[bool](version, "deprecated") {
			traits.Deprecation = cmp.Or(manifest.Get[string](version, "deprecationWarning"), fmt.Sprintf("%s %s is deprecated", traits.APIVersion(), traits.Kind.Kind))
		}
		served = append(served, crdVersion{traits, keywords})
	}
	return served
}

// versions parses the CRD, descriptions included.
func (d *Definition) versions() ([]crdVersion, error) {
	if d.object != nil {
		return servedVersions(d.object), nil
	}
	documents := manifest.Chunk{Text: d.text, Line: 1}.Parse()
	if len(documents) == 0 {
		return nil, errors.New("it is empty")
	}
	if fault := documents[0].Broken; fault != nil {
		return nil, errors.New(fault.Message)
	}
	return servedVersions(manifest.Get[map[string]any](documents[0].Value)), nil
}

// served returns the schema of each served version.
func (d *Definition) served(cache *fetch.Client) ([]*Schema, error) {
	d.load.Do(func() {
		var parsed crdDigest
		if len(d.text) < cacheFrom {
			parsed.Versions, d.err = d.versions()
		} else {
			parsed, d.err = d.digest(cache)
		}
		shared := &document{closes: closesAll, definitions: parsed.Parts, isAcyclic: true}
		for _, version := range parsed.Versions {
			d.schemas = append(d.schemas, &Schema{Traits: version.Traits, Origin: d.Origin, Root: shared.node(version.Keywords, false)})
		}
	})
	return d.schemas, d.err
}
