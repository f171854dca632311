package check

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/relate"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/schema"
)

const crdWord = "CustomResourceDefinition"

// surroundings is what the rest of the repository means for a target's verdict.
type surroundings struct {
	facts *relate.Facts
	// rendered holds the CRDs of each built target.
	rendered map[*discover.Target][]*schema.Definition
	catalog  *schema.Catalog
	// unmet holds the needs of unchanged resources for which no other target was rendered.
	unmet map[need]bool
}

// surround renders the targets, and any others that could hold a CRD, a project,
// a Gateway or a Namespace that they need. A partial run so gives a full one's verdicts.
func (s *side) surround(ctx context.Context, targets []*discover.Target, wanted needs) *surroundings {
	built, unmet := s.withProviders(targets, wanted)
	around := &surroundings{facts: relate.NewFacts(), rendered: map[*discover.Target][]*schema.Definition{}, unmet: unmet}
	definitions := map[*manifest.Resource]*schema.Definition{}
	for i, output := range s.renderAll(ctx, built, s.output) {
		for _, item := range output.Items() {
			around.learn(built[i], item)
			if item.Kind != crdWord {
				continue
			}
			if _, isKnown := definitions[item.Resource]; !isKnown {
				definitions[item.Resource] = schema.FromResource(built[i].Name, item.Resource)
			}
			if definition := definitions[item.Resource]; definition != nil {
				around.rendered[built[i]] = append(around.rendered[built[i]], definition)
			}
		}
	}
	if !s.settings.Plain {
		s.learnFromFiles(ctx, around)
	}
	around.catalog = s.catalog.WithRepository(func() (deployed, other []*schema.Definition) { return s.definitions(built, around) })
	return around
}

func namespaceOf(target *discover.Target, item render.Item) string {
	return cmp.Or(item.Namespace, target.Sync().Namespace)
}

func (around *surroundings) learn(target *discover.Target, item render.Item) {
	if !target.IsFragment {
		around.facts.Add(item.Resource, namespaceOf(target, item))
	}
}

func (s *side) learnFromFiles(ctx context.Context, around *surroundings) {
	holders := keep(s.everything, func(t *discover.Target) bool { return !t.IsBuilt() && !t.IsFragment })
	offers := parallel.Map(holders, func(t *discover.Target) []render.Item {
		return s.output(ctx, t).Mentioning(relate.ProjectWord, relate.GatewayWord, relate.SecurityWord)
	})
	for i, items := range offers {
		for _, item := range items {
			around.learn(holders[i], item)
		}
	}
}

// definitions sorts the repository's CRDs into those that some target deploys and the rest.
func (s *side) definitions(built []*discover.Target, around *surroundings) (deployed, other []*schema.Definition) {
	seen := map[*schema.Definition]bool{}
	add := func(list *[]*schema.Definition, more []*schema.Definition) {
		for _, definition := range more {
			if !seen[definition] {
				*list, seen[definition] = append(*list, definition), true
			}
		}
	}
	for _, target := range keep(s.everything, func(t *discover.Target) bool { return !t.IsFragment }) {
		add(&deployed, around.rendered[target])
		for _, name := range target.Recipe.Files {
			add(&deployed, s.crdFiles()[name])
		}
	}
	for _, target := range built {
		add(&other, around.rendered[target])
	}
	for _, name := range slices.Sorted(maps.Keys(s.crdFiles())) {
		add(&other, s.crdFiles()[name])
	}
	return deployed, other
}

func (s *side) indexCRDFiles() map[string][]*schema.Definition {
	names := keep(s.index.Mentioning(crdWord).Names, func(name string) bool { return !discover.MatchesAny(s.settings.Exclude, name) })
	files := map[string][]*schema.Definition{}
	for i, definitions := range parallel.Map(names, func(name string) []*schema.Definition { return schema.IndexFile(name, s.index.Text(name)) }) {
		if len(definitions) > 0 {
			files[names[i]] = definitions
		}
	}
	return files
}
