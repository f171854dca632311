package schema

import (
	"bytes"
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
	Group, Kind string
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
		if !bytes.Contains(chunk.Text, []byte("openAPIV3Schema")) {
			continue
		}
		if header, wasCut := withoutVersions(chunk.Text); wasCut {
			if resources := resourcesOf(header); len(resources) == 1 {
				if definition := newDefinition(name, resources[0]); definition != nil {
					definition.text = chunk.Text
					definitions = append(definitions, definition)
				}
			}
			continue
		}
		for _, resource := range resourcesOf(chunk.Text) {
			if definition := FromResource(name, resource); definition != nil {
				definitions = append(definitions, definition)
			}
		}
	}
	return definitions
}

func resourcesOf(text []byte) []*manifest.Resource {
	var resources []*manifest.Resource
	for _, document := range (manifest.Chunk{Text: text, Line: 1}).Parse() {
		resources = append(resources, document.Resources()...)
	}
	return resources
}

// withoutVersions cuts the block spec.versions, which is nearly all of a CRD, out of its YAML.
func withoutVersions(text []byte) (header []byte, wasCut bool) {
	inSpec, fieldIndent, start, offset := false, 0, -1, 0
	for line := range bytes.Lines(text) {
		lineStart := offset
		offset += len(line)
		if start >= 0 && len(line) > fieldIndent && line[0] == ' ' && line[fieldIndent-1] == ' ' && line[fieldIndent] == ' ' {
			continue
		}
		content := bytes.TrimSpace(line)
		if len(content) == 0 || content[0] == '#' {
			continue
		}
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		switch {
		case start >= 0:
			if indent < fieldIndent || indent == fieldIndent && content[0] != '-' {
				return append(text[:start:start], text[lineStart:]...), true
			}
		case indent == 0:
			inSpec, fieldIndent = string(content) == "spec:", 0
		case inSpec && (fieldIndent == 0 || indent == fieldIndent):
			if fieldIndent = indent; string(content) == "versions:" {
				start = lineStart
			}
		}
	}
	return text[:max(start, 0)], start >= 0
}

// FromResource returns the definition that a resource makes, or nil unless it is a whole CRD.
func FromResource(origin string, r *manifest.Resource) *Definition {
	definition := newDefinition(origin, r)
	if definition == nil || len(servedVersions(r.Object)) == 0 {
		return nil
	}
	definition.object = r.Object
	return definition
}

func newDefinition(origin string, r *manifest.Resource) *Definition {
	if r.Kind != crdKind || r.APIVersion != crdAPIVersion {
		return nil
	}
	text := func(keys ...string) string { return manifest.Get[string](r.Object["spec"], keys...) }
	if text("group") == "" || text("names", "kind") == "" || text("scope") == "" {
		return nil
	}
	return &Definition{Group: text("group"), Kind: text("names", "kind"), Origin: origin}
}

// APIVersions returns the group/version of each version that the CRD serves.
func (d *Definition) APIVersions() []string {
	schemas, _ := d.served(nil) // one that does not parse serves nothing
	versions := make([]string, len(schemas))
	for i, schema := range schemas {
		versions[i] = schema.APIVersion()
	}
	return versions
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
			if traits.Deprecation = manifest.Get[string](version, "deprecationWarning"); traits.Deprecation == "" {
				traits.Deprecation = fmt.Sprintf("%s %s is deprecated", traits.APIVersion(), traits.Kind.Kind)
			}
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

// served returns the schema of each served version. The cache may be nil.
func (d *Definition) served(cache *fetch.Client) ([]*Schema, error) {
	d.load.Do(func() {
		var parsed crdDigest
		if cache == nil || len(d.text) < cacheFrom {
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
