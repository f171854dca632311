// Package kustomize reads kustomizations and builds them with kustomize's own code.
//
// Inspect says what a kustomization reads without building it, and is safe for
// concurrent use. Build is not: kustomize keeps process-wide state, so builds
// run one at a time in worker processes.
package kustomize

import (
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// FileNames returns the names that a kustomization may have.
func FileNames() []string { return konfig.RecognizedKustomizationFileNames() }

// IsFile reports whether a file has one of those names.
func IsFile(name string) bool {
	base := name[strings.LastIndexByte(name, '/')+1:]
	return base == "kustomization.yaml" || base == "kustomization.yml" || base == "Kustomization"
}

// FileIn returns the kustomization file of a folder, or "".
func FileIn(tree *repo.Tree, dir string) string {
	for _, base := range FileNames() {
		if name := path.Join(dir, base); tree.IsFile(name) {
			return name
		}
	}
	return ""
}

func decode(data []byte) (*types.Kustomization, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	return &k, nil
}

// isInline tells an entry that holds YAML from one that names a file.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// pluginConfigs reads an entry of generators, transformers or validators.
// It returns nothing for a folder or a file that cannot be read.
func pluginConfigs(tree *repo.Tree, dir, entry string) []*manifest.Resource {
	data := []byte(entry)
	if !isInline(entry) {
		data, _ = tree.ReadFile(path.Join(dir, entry)) // the build reports it
	}
	var configs []*manifest.Resource
	for _, document := range manifest.Parse(data) {
		configs = append(configs, document.Resources()...)
	}
	return configs
}

func isBuiltin(config *manifest.Resource) bool {
	return config.APIVersion == konfig.BuiltinPluginApiVersion
}
