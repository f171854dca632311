package kustomize

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recent"
)

const (
	schemaKey = "openAPIV3Schema"
	// standInPrefix and a digest take the place of a schema that is set aside.
	standInPrefix = "kubevet-schema-set-aside-"
	// setAsideFrom is the size of CRD at which that pays.
	setAsideFrom = 4 << 10
)

// schemaStore holds the JSON of CRD schemas by digest, to keep them out of a build. kustomize copies
// each map once for every map above it, which for these is most of its work.
// It treats a CRD's versions as a whole, so whatever would reach into a schema
// fails on the stand-in, and the build is then done again in full.
type schemaStore map[string][]byte

// slimmed is a document with stand-ins for its schemas, if it has any.
type slimmed struct {
	text    []byte
	schemas schemaStore
}

// setAside returns a file of resources with stand-ins for the schemas.
func (s schemaStore) setAside(file []byte, cache *recent.Cache) []byte {
	if !bytes.Contains(file, []byte(schemaKey)) {
		return file
	}
	var text []byte
	for chunk := range manifest.Chunks(file) {
		one := slimmed{text: chunk.Text}
		if len(chunk.Text) >= setAsideFrom && bytes.Contains(chunk.Text, []byte(schemaKey)) {
			one, _ = recent.Get(cache, chunk.Text, func() (slimmed, int, error) { return slim(chunk), len(chunk.Text), nil })
		}
		text = append(text, one.text...)
		maps.Copy(s, one.schemas)
	}
	return text
}

func slim(chunk manifest.Chunk) slimmed {
	whole, schemas := slimmed{text: bytes.Clone(chunk.Text)}, schemaStore{}
	documents := chunk.Parse()
	if len(documents) != 1 || documents[0].Broken != nil || hasAnchors(documents[0].Node()) ||
		!manifest.NewResource(manifest.Get[map[string]any](documents[0].Value)).Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		return whole
	}
	crd := kyaml.NewRNode(documents[0].Node())
	versions, _ := crd.Pipe(kyaml.Lookup("spec", "versions")) // a malformed CRD has nothing to set aside
	for _, version := range versions.Content() {
		if schema, _ := kyaml.NewRNode(version).Pipe(kyaml.Lookup("schema", schemaKey)); schema != nil && schema.YNode().Kind == kyaml.MappingNode {
			text, err := asJSON(schema)
			if err != nil {
				return whole
			}
			digest := fmt.Sprintf("%x", sha256.Sum256(text))
			schema.SetYNode(kyaml.NewStringRNode(standInPrefix + digest).YNode())
			schemas[digest] = text
		}
	}
	text, err := crd.String()
	if err != nil {
		return whole
	}
	return slimmed{[]byte("---\n" + text), schemas}
}

func hasAnchors(node *kyaml.Node) bool {
	return node.Anchor != "" || manifest.IsMerge(node) || slices.ContainsFunc(node.Content, hasAnchors)
}

// restore puts the schemas back into a built resource. It fails if a stand-in has ended up anywhere else.
func (s schemaStore) restore(resource []byte) (whole []byte, isRestored bool) {
	const field = `"` + schemaKey + `":`
	parts := bytes.Split(resource, []byte(field+`"`+standInPrefix))
	if len(parts)-1 != bytes.Count(resource, []byte(standInPrefix)) {
		return nil, false
	}
	whole = slices.Clip(parts[0])
	for _, part := range parts[1:] {
		digest, rest, _ := bytes.Cut(part, []byte(`"`))
		schema := s[string(digest)]
		if schema == nil {
			return nil, false
		}
		whole = slices.Concat(whole, []byte(field), schema, rest)
	}
	return whole, true
}
