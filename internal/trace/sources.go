package trace

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
)

// recipeFile names the target's recipe, written out as YAML. It holds the
// Application's overrides, which can so be ranked and marked like any file.
const recipeFile = "\x00recipe"

// targetSources is a rendered target and its sources.
type targetSources struct {
	*Tracer
	target *deploy.Deployment
	inputs inputs.Inputs
	trail  render.Trail
	// layers are in the order in which they take effect.
	layers     []layer
	recipeText []byte
	// copies holds the layers that are values files of another repository, by name.
	copies    map[string]deploy.CopiedValues
	renamings func() map[string][]renaming
}

type layer struct {
	kustomize.Input
	sections []*section
}

func (t *Tracer) sourcesOf(target *deploy.Deployment) *targetSources {
	return t.sources.Get(target, func() *targetSources { return t.readSources(target) })
}

func (t *Tracer) readSources(target *deploy.Deployment) *targetSources {
	s := &targetSources{Tracer: t, target: target, inputs: t.index.Of(target)}
	s.renamings = sync.OnceValue(s.findRenamings)
	if target.IsBuilt() {
		s.trail = t.output(target).Trail
	}
	files := s.inputs.Files
	for _, name := range slices.Backward(s.trail.ValuesFiles) {
		if values := (kustomize.Input{Name: name, Role: kustomize.Values}); !slices.ContainsFunc(files, func(in kustomize.Input) bool { return in.Name == name }) {
			files = slices.Concat([]kustomize.Input{values}, files)
		}
	}
	for _, input := range files {
		one := layer{Input: input}
		if input.Role.IsYAML() {
			one.sections = t.sections(input.Name, input.Role)
		}
		s.layers = append(s.layers, one)
	}
	if target.Origin != nil && target.IsBuilt() {
		s.addCopies()
		written := target.Recipe
		written.Source, written.Files = nil, nil // they give no field its value
		s.recipeText, _ = yaml.Marshal(written)  // recipes hold nothing that could fail
		s.layers = append(s.layers, layer{
			Name: recipeFile, Role: kustomize.Values,
			sections: sectionsOf(recipeFile, kustomize.Values, s.recipeText),
		})
	}
	return s
}

func (s *targetSources) text(file string) []byte {
	if file == recipeFile {
		return s.recipeText
	}
	if one, isCopy := s.copies[file]; isCopy {
		return manifest.Text(s.target.Recipe.Helm.Values[one.Layer].Copied)
	}
	return s.index.Text(file)
}

// entries yields, with its layer's number, each entry of the sections that pass the test.
func (s *targetSources) entries(wanted func(layer, *section) bool) func(yield func(int, *entry) bool) {
	return func(yield func(int, *entry) bool) {
		for order, one := range s.layers {
			for _, part := range one.sections {
				if !wanted(one, part) {
					continue
				}
				for _, found := range part.entries() {
					if !yield(order, found) {
						return
					}
				}
			}
		}
	}
}

// ofKind passes everything but whole resources of other kinds.
func ofKind(kind string) func(layer, *section) bool {
	return func(one layer, part *section) bool {
		return one.Role != kustomize.Manifests || part.kind == "" || part.kind == kind
	}
}

// mayMake is ofKind without the resources whose names are no part of name.
func mayMake(kind, name string) func(layer, *section) bool {
	return func(one layer, part *section) bool {
		return ofKind(kind)(one, part) &&
			(one.Role != kustomize.Manifests || part.kind == "" || len(part.entries()) == 0 || strings.Contains(name, part.entries()[0].name))
	}
}

func mentioning(text string) func(layer, *section) bool {
	return func(_ layer, part *section) bool { return bytes.Contains(part.text, []byte(text)) }
}
