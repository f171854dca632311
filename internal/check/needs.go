package check

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/relate"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
)

// need is something that a resource looks for in other targets. Whichever has it mentions both words.
type need struct{ word, name string }

func crdNeed(item render.Item) need { return need{crdWord, item.Group()} }

// relationNeed is the zero need for a resource that refers to nothing.
func relationNeed(target *discover.Target, item render.Item) need {
	word, namespace := relate.Needs(item.Resource), namespaceOf(target, item)
	switch {
	case word != relate.SecurityWord:
		return need{word, word}
	case namespace != "":
		return need{word, namespace}
	}
	return need{}
}

// needs maps each need to whether it must be met. One need not if the change
// left all resources that have it as they were, since no new finding can come of it.
type needs map[need]bool

// demand is a need of one resource, which is known by a digest of all that its verdict depends on.
type demand struct {
	need
	resource [sha256.Size]byte
}

// needsOf returns the needs of the head's targets. Given their counterparts in a
// base that offers the same, only the needs of resources that differ must be met.
func needsOf(now, before map[demand]bool, offersChanged bool) needs {
	all := needs{}
	for _, side := range []map[demand]bool{now, before} {
		for one := range side {
			all[one.need] = all[one.need] || offersChanged || now[one] != before[one]
		}
	}
	return all
}

// demands lists what the targets' resources look for. It is empty when there are no other targets to render.
func (s *side) demands(ctx context.Context, targets []*discover.Target) map[demand]bool {
	isPicked := setOf(keep(targets, (*discover.Target).IsBuilt))
	if !slices.ContainsFunc(s.everything, func(t *discover.Target) bool { return t.IsBuilt() && !isPicked[t] }) {
		return nil
	}
	return setOf(slices.Concat(parallel.MapN(s.pool.Width(), targets, func(target *discover.Target) (some []demand) {
		items := s.output(ctx, target).Items()
		own := crdsIn(items)
		for _, item := range items {
			wanted := []need{relationNeed(target, item)}
			if !s.catalog.IsBuiltInGroup(item.Group()) && !defines(own, item) {
				wanted = append(wanted, crdNeed(item))
			}
			for _, one := range wanted {
				switch {
				case one == need{}:
				case s.change == nil:
					some = append(some, demand{need: one})
				default:
					some = append(some, demand{one, digest(target, item.Resource)})
				}
			}
		}
		return some
	})...))
}

func defines(crds []*schema.Definition, item render.Item) bool {
	return slices.ContainsFunc(crds, func(crd *schema.Definition) bool { return crd.Serves(schema.KindOf(item.APIVersion, item.Kind)) })
}

// digest leaves out the labels and annotations that have no prefix. No schema
// sees them, and by Kubernetes' convention they mean nothing to any tool.
func digest(target *discover.Target, r *manifest.Resource) [sha256.Size]byte {
	object, metadata := maps.Clone(r.Object), map[string]any{}
	maps.Copy(metadata, manifest.Get[map[string]any](object, "metadata"))
	for _, field := range []string{"labels", "annotations"} {
		prefixed := map[string]any{}
		maps.Copy(prefixed, manifest.Get[map[string]any](metadata, field))
		maps.DeleteFunc(prefixed, func(key string, _ any) bool { return !strings.Contains(key, "/") })
		metadata[field] = prefixed
	}
	object["metadata"] = metadata
	text, _ := json.Marshal([]any{target.Name, target.Sync(), target.IsFragment, object}) // it came from JSON or YAML
	return sha256.Sum256(text)
}

// provides reports whether a target could meet a need.
func (s *side) provides(target *discover.Target, one need) bool {
	if one.word == relate.SecurityWord { // kustomize may name the Namespace in another file
		return target.Inputs.Touch(s.index.Mentioning(one.word)) && s.mentions(target, one.name)
	}
	return target.Inputs.IsOpaque || target.Inputs.Touch(s.index.Mentioning(one.word, one.name))
}

// mentions reports whether a word stands in a target's files, in its overrides or in its destination.
func (s *side) mentions(target *discover.Target, word string) bool {
	return target.Inputs.Touch(s.index.Mentioning(word)) || target.Deployer != nil && strings.Contains(target.Key(), word)
}

// withProviders returns the built targets among those picked, and the others
// that could meet a need that must be met. It also returns the needs that only yet others could meet.
func (s *side) withProviders(picked []*discover.Target, all needs) (built []*discover.Target, unmet map[need]bool) {
	isPicked, unmet := setOf(keep(picked, (*discover.Target).IsBuilt)), map[need]bool{}
	for _, target := range keep(s.everything, (*discover.Target).IsBuilt) {
		var met []need
		for one := range all {
			if !isPicked[target] && s.provides(target, one) {
				met = append(met, one)
			}
		}
		if isPicked[target] || slices.ContainsFunc(met, func(one need) bool { return all[one] }) {
			built = append(built, target)
			continue
		}
		maps.Copy(unmet, setOf(met))
	}
	return built, unmet
}
