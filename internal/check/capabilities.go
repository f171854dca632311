package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
)

// capabilities is the cluster that charts first see: the pinned version, with every CRD that a file defines.
func (s *side) capabilities() recipe.Cluster {
	versions := s.catalog.APIVersions()
	for _, crd := range slices.Concat(slices.Collect(maps.Values(s.crdFiles()))...) {
		for _, apiVersion := range crd.APIVersions {
			versions = append(versions, apiVersion, apiVersion+"/"+crd.Kind)
		}
	}
	slices.Sort(versions)
	return recipe.Cluster{KubeVersion: s.settings.KubernetesVersion, APIVersions: slices.Compact(versions)}
}

// moreAPIs returns those of the APIs that a first render looked for in vain
// which a source, a local catalog or any target's render does serve.
func (s *side) moreAPIs(ctx context.Context, first *render.Output) []string {
	return keep(first.AbsentAPIs, func(api string) bool {
		parts := append(strings.SplitN(api, "/", 3), "", "")
		kind := schema.Kind{Group: parts[0], Version: parts[1], Kind: parts[2]}
		if !kind.CanBeCustom() || kind.Version == "" || s.catalog.IsBuiltInGroup(kind.Group) {
			return false
		}
		return s.catalog.Serves(ctx, kind) || slices.ContainsFunc(s.renderedCRDs(ctx, kind.Group), func(crd *schema.Definition) bool { return crd.Serves(kind) })
	})
}

// renderedCRDs gives the CRDs of a group in the first render of any target.
func (s *side) renderedCRDs(ctx context.Context, group string) []*schema.Definition {
	return s.groups.Get(group, func() []*schema.Definition {
		providers := keep(s.everything, func(t *discover.Target) bool {
			return t.IsBuilt() && !t.IsFragment && s.provides(t, need{crdWord, group})
		})
		var crds []*schema.Definition
		for _, output := range s.renderAll(ctx, providers, s.firstOutput) {
			crds = append(crds, keep(crdsIn(output.Items()), func(crd *schema.Definition) bool { return crd.Group == group })...)
		}
		return crds
	})
}

func crdsIn(items []render.Item) []*schema.Definition {
	var crds []*schema.Definition
	for _, item := range items {
		if crd := schema.FromResource("", item.Resource); crd != nil {
			crds = append(crds, crd)
		}
	}
	return crds
}
