package check

import (
	"context"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/git"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate"
)

// revision is one tree with its settings: the checkout, or the base of a change.
type revision struct {
	settings Settings
	index    *inputs.Index
	schemas  *cluster.Schemas
	renderer *render.Renderer
	// model discovers the tree's deployments when it is first called.
	model func() *cluster.Model
	// hasComments says which files hold an ignore comment. Thousands of deployments may blame one file.
	hasComments parallel.Memo[string, bool]
}

func (c *Checker) openCatalog(ctx context.Context, tree *repo.Tree, settings Settings) (*schema.Catalog, error) {
	var releases []string
	for _, entry := range settings.clusterVersions() {
		releases = append(releases, entry.Kubernetes)
	}
	return schema.Open(ctx, schema.Options{
		Fetcher: c.fetcher, Tree: tree, ClusterVersions: releases,
		KubernetesVersion: settings.KubernetesVersion, ArgoCDVersion: settings.ArgoCDVersion, GatewayAPIVersion: settings.GatewayAPIVersion,
		FluxVersion: settings.FluxVersion, Sources: settings.SourceList, Locations: settings.LocationList,
	})
}

func (c *Checker) newRevision(ctx context.Context, tree *repo.Tree, settings Settings, catalog *schema.Catalog) *revision {
	r := &revision{settings: settings, index: inputs.NewIndex(tree, c.input.Paths, c.input.Stdin)}
	r.schemas = cluster.NewSchemas(catalog, settings.clusterVersions(), validate.Options{Skip: settings.Skip, Reject: settings.Reject, RequireSchemas: settings.RequireSchemas}, r.index, settings.Exclude)
	r.renderer = render.NewRenderer(ctx, c.pool, r.index, c.input.Secrets, r.schemas.Capabilities)
	options := discover.Options{
		Include: settings.Include, Exclude: settings.Exclude, Targets: settings.TargetDirs, Plain: settings.Plain,
		URLs: slices.Concat(settings.RepoURLs, c.input.URLs), Branches: c.input.Branches, FluxVersion: settings.FluxVersion,
	}
	for _, known := range settings.Clusters {
		if known.Server != "" {
			options.Clusters = append(options.Clusters, argocd.Cluster{Name: known.Name, Server: known.Server, Labels: known.Labels, Annotations: known.Annotations})
		}
	}
	r.model = sync.OnceValue(func() *cluster.Model {
		return cluster.NewModel(ctx, discover.Find(r.renderer, options), r.renderer, r.schemas)
	})
	return r
}

// absentEdits makes a tree say why it lacks something, to whoever asks for it.
func absentEdits(absent []git.Absent) repo.Edits {
	edits := repo.Edits{}
	for _, one := range absent {
		edits[one.Path] = repo.Edit{Absent: one.Reason}
	}
	return edits
}
