package check

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
)

// Settings are the user's settings with their paths resolved.
type Settings struct {
	config.Settings
	// ConfigName is the config file as findings name it.
	ConfigName string
	// TargetDirs, SourceList and LocationList are Targets, Sources and SchemaLocations.
	TargetDirs               []string
	SourceList, LocationList []schema.Location
}

// side is one tree, and what has been worked out about it.
type side struct {
	*Checker
	settings Settings
	index    *discover.Index
	catalog  *schema.Catalog
	// everything holds the tree's targets, and planned those that the paths ask for.
	everything []*discover.Target
	planned    *discover.Plan

	firstOutputs, secondOutputs parallel.Memo[string, *render.Output]
	groups                      parallel.Memo[string, []*schema.Definition]
	sources                     parallel.Memo[kustomize.Input, *source]
	crdFiles                    func() map[string][]*schema.Definition
	cluster                     func() recipe.Cluster
}

func (c *Checker) newSide(ctx context.Context, tree *repo.Tree, settings Settings) (*side, error) {
	catalog, err := schema.Open(ctx, schema.Options{
		Fetcher: c.fetcher, Tree: tree,
		KubernetesVersion: settings.KubernetesVersion, ArgoCDVersion: settings.ArgoCDVersion, GatewayAPIVersion: settings.GatewayAPIVersion,
		Sources: settings.SourceList, Locations: settings.LocationList,
	})
	if err != nil {
		return nil, err
	}
	return c.sideWith(tree, settings, catalog), nil
}

func (c *Checker) sideWith(tree *repo.Tree, settings Settings, catalog *schema.Catalog) *side {
	s := &side{Checker: c, settings: settings, index: discover.NewIndex(tree, c.Paths), catalog: catalog}
	s.crdFiles = sync.OnceValue(s.indexCRDFiles)
	s.cluster = sync.OnceValue(s.capabilities)
	return s
}

// newBaseSide shares the head's schemas, unless the change could have touched them.
func (c *Checker) newBaseSide(ctx context.Context, tree *repo.Tree, settings Settings) (*side, error) {
	changed := discover.NewFileSet(slices.Sorted(maps.Keys(tree.Edits())))
	past := c.sideWith(tree, settings, c.head.catalog)
	if changesSchemas(settings, c.head.settings, changed) {
		var err error
		if past, err = c.newSide(ctx, tree, settings); err != nil {
			return nil, err
		}
		if err := past.catalog.Wait(); err != nil {
			return nil, err
		}
	}
	if c.change, c.relinked = &changed, changesLinks(c.Tree, tree); !c.relinked {
		past.index.Inherit(c.head.index, changed)
	}
	return past, nil
}

func (s *side) isBase() bool { return s != s.head }

// plan discovers the side's targets.
func (s *side) plan(ctx context.Context, thorough bool) *discover.Plan {
	if s.planned != nil {
		return s.planned
	}
	options := discover.Options{
		Include: s.settings.Include, Exclude: s.settings.Exclude,
		URLs: slices.Concat(s.settings.RepoURLs, s.URLs), Branches: s.Branches,
		Thorough: thorough && slices.Contains(s.Paths, "."),
		Render:   func(targets []*discover.Target) []*render.Output { return s.renderAll(ctx, targets, s.firstOutput) },
	}
	for _, cluster := range s.settings.Clusters {
		options.Clusters = append(options.Clusters, argocd.Cluster{Name: cluster.Name, Server: cluster.Server, Labels: cluster.Labels, Annotations: cluster.Annotations})
	}
	switch {
	case len(s.Paths) == 0:
		s.planned = new(discover.Plan)
	case len(s.settings.TargetDirs) > 0:
		s.planned = s.index.Exactly(s.settings.TargetDirs)
	case s.settings.Plain:
		s.planned = s.index.Plain(options)
	default:
		s.planned = s.index.Find(options)
	}
	s.everything = s.planned.Targets
	if s.discovers() {
		s.planned.Targets = s.index.Within(s.everything)
	}
	if s.Stdin != nil {
		stream := &discover.Target{Name: StdinName, Why: "standard input"}
		s.everything, s.planned.Targets = append(slices.Clip(s.everything), stream), append(slices.Clip(s.planned.Targets), stream)
	}
	return s.planned
}

func (s *side) discovers() bool {
	return len(s.Paths) > 0 && len(s.settings.TargetDirs) == 0 && !s.settings.Plain
}

func isStream(target *discover.Target) bool { return target.IsLoose() && target.Path == "" }
