package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
)

// renaming is what the kustomizations on the way to a file do to the names in it.
type renaming struct{ namespace, prefix, suffix string }

// findRenamings gives each file of the target one renaming for each way in which it is included.
func (s *targetSources) findRenamings() map[string][]renaming {
	const mostWays = 64 // bases that include each other would have no end of them
	byFile := map[string][]renaming{}
	var visit func(dir string, outer renaming)
	visit = func(dir string, outer renaming) {
		k, own := s.index.Kustomization(dir), map[string]string{}
		for _, part := range s.sections(k.File, kustomize.Settings) {
			for _, at := range part.entries() {
				if at.parent == nil && at.role == kustomize.Settings {
					own[at.step.Key] = at.text()
				}
			}
		}
		here := renaming{cmp.Or(outer.namespace, own["namespace"]), outer.prefix + own["namePrefix"], own["nameSuffix"] + outer.suffix}
		for _, input := range k.Inputs {
			if known := byFile[input.Name]; len(known) < mostWays && !slices.Contains(known, here) {
				if byFile[input.Name] = append(known, here); input.Role == kustomize.Base {
					visit(input.Name, here)
				}
			}
		}
	}
	if overlay := s.target.Recipe.Kustomize; overlay != nil {
		visit(overlay.Dir, renaming{namespace: overlay.Overrides.Namespace})
	}
	return byFile
}

// withoutNamesakes drops the candidates in bases that give their resources another namespace, prefix or suffix.
// A patch can rename a resource too, so it does that only if the resource's own document fits.
func (s *targetSources) withoutNamesakes(item manifest.Item, found []candidate) []candidate {
	if len(found) < 2 {
		return found
	}
	fits := func(c candidate) bool {
		ways := s.renamings()[c.file]
		return len(ways) == 0 || slices.ContainsFunc(ways, func(way renaming) bool {
			if c.entry.role == kustomize.Manifests {
				way.namespace = cmp.Or(way.namespace, c.entry.namespace)
			}
			return (way.namespace == "" || item.Namespace == "" || way.namespace == item.Namespace) &&
				strings.Contains(item.Name, way.prefix) && strings.Contains(item.Name, way.suffix)
		})
	}
	if !slices.ContainsFunc(found, func(c candidate) bool { return c.entry.role == kustomize.Manifests && fits(c) }) {
		return found
	}
	return slices.DeleteFunc(found, func(c candidate) bool { return !fits(c) })
}
