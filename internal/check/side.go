package check

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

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
	// changed is set on the base: the files in which it differs from the head.
	changed *discover.FileSet
	// relinked says that one of these is a symbolic link.
	relinked bool
	// everything holds the tree's targets, and planned those that the paths ask for.
	everything []*discover.Target
	planned    *discover.Plan

	outputs  parallel.Memo[string, *render.Output]
	sources  parallel.Memo[kustomize.Input, *source]
	crdFiles func() map[string][]*schema.Definition
	cluster  func() recipe.Cluster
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
	past.changed, past.relinked = &changed, changesLinks(c.Tree, tree)
	return past, nil
}

// plan discovers the side's targets.
func (s *side) plan(ctx context.Context, thorough bool) *discover.Plan {
	if s.planned != nil {
		return s.planned
	}
	options := discover.Options{
		Include: s.settings.Include, Exclude: s.settings.Exclude,
		URLs: slices.Concat(s.settings.RepoURLs, s.URLs), Branches: s.Branches,
		Thorough: thorough && slices.Contains(s.Paths, "."),
		Render:   func(targets []*discover.Target) []*render.Output { return s.renderAll(ctx, targets) },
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

// renderAll renders targets in parallel.
func (s *side) renderAll(ctx context.Context, targets []*discover.Target) []*render.Output {
	return withProgress(s, "rendering", s.pool.Width(), targets, func(target *discover.Target) *render.Output { return s.output(ctx, target) })
}

func withProgress[Out any](s *side, stage string, width int, targets []*discover.Target, work func(*discover.Target) Out) []Out {
	var done atomic.Int64
	return parallel.MapN(width, targets, func(target *discover.Target) Out {
		result := work(target)
		if s.Progress != nil {
			s.Progress(stage, int(done.Add(1)), len(targets))
		}
		return result
	})
}

// output renders a target, once for all targets with the same recipe.
func (s *side) output(ctx context.Context, target *discover.Target) *render.Output {
	switch {
	case isStream(target):
		return render.Stream(StdinName, s.Stdin)
	case !target.IsBuilt():
		return render.Files(s.index.Tree, target.Recipe.Files)
	case s.changed != nil && s.rendersLikeHead(target):
		return s.head.output(ctx, target)
	}
	return s.outputs.Get(target.RecipeKey(), func() *render.Output {
		request := s.request(target)
		request.Vet = func() *render.Failure { return s.vet(target) }
		return s.pool.Render(ctx, request)
	})
}

func (s *side) rendersLikeHead(target *discover.Target) bool {
	return !target.Inputs.Touch(*s.changed) && !s.relinked &&
		(!target.Inputs.UsesHelm || reflect.DeepEqual(s.cluster(), s.head.cluster()))
}

func (s *side) request(target *discover.Target) render.Request {
	request := render.Request{Tree: s.index.Tree, Recipe: target.Recipe, Remote: target.Inputs.Remote}
	if target.Inputs.UsesHelm {
		request.Cluster = s.cluster()
	}
	return request
}

// rerender renders a variant of a target, outside the memo.
func (s *side) rerender(ctx context.Context, target *discover.Target, variant recipe.Recipe, edits repo.Edits) *render.Output {
	request := s.request(target)
	request.Recipe, request.Tree = variant, request.Tree.With(edits)
	return s.pool.Render(ctx, request)
}
