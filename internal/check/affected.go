package check

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/relate"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// effect is what a change reaches.
type effect struct {
	// now and before are the targets whose verdict it can alter, as they are after it and as they were.
	now, before []*discover.Target
	// changesOffers says that it can alter the verdict on a resource that it leaves as it was.
	changesOffers bool
}

func affected(ctx context.Context, head, past *side) effect {
	headTargets, pastTargets := head.planned.Targets, past.planned.Targets
	if past.catalog != head.catalog || past.change.Has(head.settings.ConfigName) || past.relinked {
		return effect{headTargets, pastTargets, true}
	}
	// Both trees count in full: a CRD outside the paths still decides verdicts inside them.
	names := map[string]bool{}
	differ := func(these, those []*discover.Target) {
		other := make(map[string]*discover.Target, len(those))
		for _, target := range those {
			other[target.Name] = target
		}
		for _, target := range these {
			if twin := other[target.Name]; twin == nil || target.Inputs.Touch(*past.change) || !samePlan(target, twin) {
				names[target.Name] = true
			}
		}
	}
	differ(head.everything, past.everything)
	differ(past.everything, head.everything)
	isNamed := func(target *discover.Target) bool { return names[target.Name] }

	words := changedOffers(ctx, head, past, isNamed)
	for _, s := range []*side{head, past} {
		for _, target := range s.everything {
			if len(words) > 0 && target.IsBuilt() && target.Inputs.IsOpaque || slices.ContainsFunc(words, func(word string) bool { return s.mentions(target, word) }) {
				names[target.Name] = true
			}
		}
	}
	return effect{keep(headTargets, isNamed), keep(pastTargets, isNamed), len(words) > 0}
}

// samePlan reports whether two targets are rendered and judged alike, and whether their Applications lead to the same.
func samePlan(a, b *discover.Target) bool {
	return a.Key() == b.Key() && a.IsFragment == b.IsFragment && slices.EqualFunc(a.Links, b.Links, func(a, b discover.Link) bool {
		return reflect.DeepEqual(a.Problems, b.Problems) && reflect.DeepEqual(a.Generated, b.Generated)
	})
}

// changedOffers finds the CRDs, projects, Gateways and Namespaces that the
// change alters, and returns words that stand in whatever depends on them.
func changedOffers(ctx context.Context, head, past *side, isChanged func(*discover.Target) bool) []string {
	offers := func(s *side) map[string]string {
		targets := keep(s.everything, isChanged)
		found := map[string]string{}
		for i, items := range parallel.Map(s.renderAll(ctx, targets, s.output), (*render.Output).Items) {
			for _, item := range items {
				word, content := relate.Offers(item.Resource)
				if item.Kind == crdWord {
					spec, _ := json.Marshal(item.Object["spec"]) // it came from JSON or YAML
					word, content = manifest.Get[string](item.Object, "spec", "group"), string(spec)
				}
				if word != "" {
					found[fmt.Sprint(targets[i].Name, targets[i].IsFragment, namespaceOf(targets[i], item), content)] = word
				}
			}
		}
		return found
	}
	sides := []*side{head, past}
	offered := parallel.Map(sides, offers)
	var words []string
	for i, s := range sides {
		for offer, word := range offered[i] {
			if _, isInBoth := offered[1-i][offer]; !isInBoth {
				words = append(words, word)
			}
		}
		for _, name := range past.change.Names {
			if text := s.index.Text(name); strings.Contains(string(text), crdWord) {
				for _, definition := range schema.IndexFile(name, text) {
					words = append(words, definition.Group)
				}
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// changesSchemas reports whether the pins, or a schema that is kept in the repository, differ.
func changesSchemas(before, now Settings, changed discover.FileSet) bool {
	if before.KubernetesVersion != now.KubernetesVersion || before.ArgoCDVersion != now.ArgoCDVersion || before.GatewayAPIVersion != now.GatewayAPIVersion ||
		!slices.Equal(before.SourceList, now.SourceList) || !slices.Equal(before.LocationList, now.LocationList) || changed.Has("schemas") {
		return true
	}
	return slices.ContainsFunc(slices.Concat(now.SourceList, now.LocationList), func(location schema.Location) bool {
		name := location.Spec
		if fixed, _, isTemplate := strings.Cut(name, "{{"); isTemplate {
			name = path.Dir(fixed)
		}
		return location.InRepo && changed.Has(path.Clean(name))
	})
}

// changesLinks reports whether a change touches a symbolic link. What reads
// through a link is known only by where it leads, so anything may be affected.
func changesLinks(head, base *repo.Tree) bool {
	for name, edit := range base.Edits() {
		if edit.IsLink {
			return true
		}
		entries, _ := head.List(path.Dir(name)) // a folder that is gone holds no link
		for _, entry := range entries {
			if entry.Type&fs.ModeSymlink != 0 && entry.Name == path.Base(name) {
				return true
			}
		}
	}
	return false
}
