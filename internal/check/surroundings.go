package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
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
}

// surround renders the targets, and any others that could hold a CRD, a project,
// a Gateway or a Namespace that they need. A partial run so gives a full one's verdicts.
func (s *side) surround(ctx context.Context, targets []*discover.Target) *surroundings {
	built := keep(targets, (*discover.Target).IsBuilt)
	s.renderAll(ctx, built)
	isPicked := setOf(built)
	if len(targets) > 0 && slices.ContainsFunc(s.everything, func(t *discover.Target) bool { return t.IsBuilt() && !isPicked[t] }) {
		needs := s.needs(ctx, targets)
		built = keep(s.everything, func(t *discover.Target) bool { return isPicked[t] || t.IsBuilt() && s.provides(t, needs) })
	}
	around := &surroundings{facts: relate.NewFacts(), rendered: map[*discover.Target][]*schema.Definition{}}
	definitions := map[*manifest.Resource]*schema.Definition{}
	for i, output := range s.renderAll(ctx, built) {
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

// capabilities is the cluster that charts see: the pinned version, with every CRD that a file defines.
func (s *side) capabilities() recipe.Cluster {
	all := slices.Concat(slices.Collect(maps.Values(s.crdFiles()))...)
	versions := slices.Concat(append(parallel.Map(all, (*schema.Definition).APIVersions), s.catalog.APIVersions())...)
	slices.Sort(versions)
	return recipe.Cluster{KubeVersion: s.settings.KubernetesVersion, APIVersions: slices.Compact(versions)}
}

// need is something that a target looks for in others. Whichever has it mentions both words.
type need struct{ word, name string }

// provides reports whether a target could hold any of the needs.
func (s *side) provides(target *discover.Target, needs []need) bool {
	return slices.ContainsFunc(needs, func(one need) bool {
		if one.word == relate.SecurityWord { // kustomize may name the Namespace in another file
			return target.Inputs.Touch(s.index.Mentioning(one.word)) && s.mentions(target, one.name)
		}
		return target.Inputs.IsOpaque || target.Inputs.Touch(s.index.Mentioning(one.word, one.name))
	})
}

// mentions reports whether a word stands in a target's files, in its overrides or in its destination.
func (s *side) mentions(target *discover.Target, word string) bool {
	return target.Inputs.Touch(s.index.Mentioning(word)) || target.Deployer != nil && strings.Contains(target.Key(), word)
}

func (s *side) needs(ctx context.Context, targets []*discover.Target) []need {
	builtIn, _ := s.catalog.BuiltInKinds() // the run ends on that error
	isBuiltIn := map[string]bool{}
	for _, kind := range builtIn {
		isBuiltIn[kind.Group] = true
	}
	all := map[need]bool{}
	for _, some := range parallel.Map(targets, func(target *discover.Target) map[need]bool {
		some := map[need]bool{}
		for _, load := range s.output(ctx, target).Batches {
			for _, item := range load().Items {
				if !isBuiltIn[item.Group()] {
					some[need{crdWord, item.Group()}] = true
				}
				if word, namespace := relate.Needs(item.Resource), namespaceOf(target, item); word == relate.SecurityWord && namespace != "" {
					some[need{word, namespace}] = true
				} else if word != relate.SecurityWord && word != "" {
					some[need{word, word}] = true
				}
			}
		}
		return some
	}) {
		maps.Copy(all, some)
	}
	return slices.Collect(maps.Keys(all))
}
