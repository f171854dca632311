package kustomize

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubevet/kubevet/internal/manifest"
)

// MergesRepeated reports whether kustomize keeps everything under a key that a resource
// has twice. It does so for annotations, which it gathers from all such keys.
func MergesRepeated(document manifest.Document, key manifest.Path) bool {
	if !slices.Equal(key, manifest.Keys("metadata", "annotations")) {
		return false
	}
	_, metadata := manifest.Entry(document.Node(), "metadata")
	seen := map[string]bool{}
	for entry := range slices.Chunk(manifest.Unalias(metadata).Content, 2) {
		if entry[0].Value != "annotations" || entry[1].Kind != yaml.MappingNode {
			continue
		}
		for annotation := range slices.Chunk(entry[1].Content, 2) {
			if seen[annotation[0].Value] {
				return false
			}
			seen[annotation[0].Value] = true
		}
	}
	return true
}
