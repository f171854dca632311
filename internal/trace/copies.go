package trace

import (
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/recipe"
)

// addCopies makes layers of the values files that come from another repository, so that they are ranked and marked like any file.
func (s *targetSources) addCopies() {
	s.copies = map[string]deploy.CopiedValues{}
	for _, one := range s.target.Origin.Copies {
		name := fmt.Sprint("\x00values ", one.Layer)
		s.copies[name] = one
		s.layers = append(s.layers, layer{kustomize.Input{Name: name, Role: kustomize.Values}, sectionsOf(name, kustomize.Values, s.text(name))})
	}
}

// withCopy returns the recipe with another text for one such file.
func withCopy(how recipe.Recipe, one deploy.CopiedValues, text []byte) recipe.Recipe {
	how.Helm = new(*how.Helm)
	how.Helm.Values = slices.Clone(how.Helm.Values)
	how.Helm.Values[one.Layer].Copied = text
	return how
}
