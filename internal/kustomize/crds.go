package kustomize

import (
	"bytes"
	"slices"
	"strconv"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	schemaKey = "openAPIV3Schema"
	// standInPrefix and a number take the place of a schema that is set aside.
	standInPrefix = "kubevet-schema-set-aside-"
	// setAsideFrom is the size of CRD at which that pays.
	setAsideFrom = 4 << 10
)

// schemaStore keeps the schemas of CRDs out of a build, as JSON. kustomize copies
// each map once for every map above it, which for these is most of its work.
// It treats a CRD's versions as a whole, so whatever would reach into a schema
// fails on the stand-in, and the build is then done again in full.
type schemaStore struct{ schemas [][]byte }

// setAside returns a file of resources with stand-ins for the schemas.
func (s *schemaStore) setAside(file []byte) []byte {
	if !bytes.Contains(file, []byte(schemaKey)) {
		return file
	}
	var slim []byte
	for chunk := range manifest.Chunks(file) {
		slim = append(slim, s.slimmed(chunk)...)
	}
	return slim
}

func (s *schemaStore) slimmed(chunk manifest.Chunk) []byte {
	if len(chunk.Text) < setAsideFrom || !bytes.Contains(chunk.Text, []byte(schemaKey)) {
		return chunk.Text
	}
	documents := chunk.Parse()
	if len(documents) != 1 || documents[0].Broken != nil || hasAnchors(documents[0].Node()) ||
		!manifest.NewResource(manifest.Get[map[string]any](documents[0].Value)).Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		return chunk.Text
	}
	crd := kyaml.NewRNode(documents[0].Node())
	versions, _ := crd.Pipe(kyaml.Lookup("spec", "versions")) // a malformed CRD has nothing to set aside
	for _, version := range versions.Content() {
		if schema, _ := kyaml.NewRNode(version).Pipe(kyaml.Lookup("schema", schemaKey)); schema != nil && schema.YNode().Kind == kyaml.MappingNode {
			text, err := asJSON(schema)
			if err != nil {
				return chunk.Text
			}
			schema.SetYNode(kyaml.NewStringRNode(standInPrefix + strconv.Itoa(len(s.schemas))).YNode())
			s.schemas = append(s.schemas, text)
		}
	}
	text, err := crd.String()
	if err != nil {
		return chunk.Text
	}
	return []byte("---\n" + text)
}

func hasAnchors(node *kyaml.Node) bool {
	return node.Anchor != "" || manifest.IsMerge(node) || slices.ContainsFunc(node.Content, hasAnchors)
}

// restore puts the schemas back into a built resource. It fails if a stand-in has ended up anywhere else.
func (s *schemaStore) restore(resource []byte) (whole []byte, isRestored bool) {
	const field = `"` + schemaKey + `":`
	parts := bytes.Split(resource, []byte(field+`"`+standInPrefix))
	if len(parts)-1 != bytes.Count(resource, []byte(standInPrefix)) {
		return nil, false
	}
	whole = slices.Clip(parts[0])
	for _, part := range parts[1:] {
		number, rest, _ := bytes.Cut(part, []byte(`"`))
		i, err := strconv.ParseUint(string(number), 10, 32)
		if err != nil || int(i) >= len(s.schemas) {
			return nil, false
		}
		whole = slices.Concat(whole, []byte(field), s.schemas[i], rest)
	}
	return whole, true
}
