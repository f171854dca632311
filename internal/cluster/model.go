// Package cluster answers what each destination holds. It renders only the
// deployments that could hold the answer, so a partial run sees what a full one does.
package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate"
)

// Model is the clusters of one tree. It lives for one run, and is safe for concurrent use.
type Model struct {
	Snapshot *discover.Snapshot
	Renderer *render.Renderer
	ctx      context.Context
	schemas  *Schemas
	// isChecked holds the built deployments that the run renders anyway, and checksAll says that these are all.
	isChecked map[*deploy.Deployment]bool
	checksAll bool
	homes     func() map[string][]*deploy.Deployment

	renderedAgain parallel.Memo[*deploy.Deployment, map[*manifest.Resource]*deploy.Object]
	outputs       parallel.Memo[*deploy.Deployment, *render.Output]
	holders       parallel.Memo[string, []*deploy.Deployment]
	indexes       parallel.Memo[indexKey, *index]
	validators    parallel.Memo[deploy.Cluster, *validate.Validator]
	completeness  parallel.Memo[completenessKey, bool]
	followed      parallel.Memo[struct{}, bool]
	searchable    parallel.Memo[Query, bool]
	costlyGroups  parallel.Memo[string, bool]
	definitions   parallel.Memo[*manifest.Resource, *schema.Definition]
	admissions    admissions
	groups        parallel.Memo[groupKey, []*schema.Definition]
	crdObjects    parallel.Memo[groupKey, []*deploy.Object]
	keyed         parallel.Memo[keyedKey, map[string][]*deploy.Object]
	owners        parallel.Memo[struct{}, *owners]
}

// NewModel returns the model of a snapshot.
func NewModel(ctx context.Context, snapshot *discover.Snapshot, renderer *render.Renderer, schemas *Schemas) *Model {
	return &Model{Snapshot: snapshot, Renderer: renderer, ctx: ctx, schemas: schemas, homes: indexHomes(snapshot)}
}

// Focus names the deployments that will be checked, which makes lookups in them free. Call it while nothing else uses the model.
func (m *Model) Focus(checked []*deploy.Deployment) {
	m.isChecked = map[*deploy.Deployment]bool{}
	for _, d := range checked {
		if d.IsBuilt() {
			m.isChecked[d] = true
		}
	}
	m.checksAll = !slices.ContainsFunc(m.Snapshot.Deployments, m.isCostly)
}

func (m *Model) isCostly(d *deploy.Deployment) bool { return d.IsBuilt() && !m.isChecked[d] }

// Output renders a deployment as its cluster would have it. A chart may ask
// for an API that another chart installs, and then takes a second render.
func (m *Model) Output(d *deploy.Deployment) *render.Output {
	return m.outputs.Get(d, func() *render.Output { return m.Renderer.Render(d, m.moreAPIs(d)...) })
}

// Outputs renders deployments in parallel.
func (m *Model) Outputs(deployments []*deploy.Deployment) []*render.Output {
	return parallel.MapN(m.Renderer.Width(), deployments, m.Output)
}

// Variant renders a deployment anew, with another recipe or with edited files.
func (m *Model) Variant(d *deploy.Deployment, variant recipe.Recipe, edits repo.Edits) *render.Output {
	return m.Renderer.Variant(d, variant, edits, m.moreAPIs(d))
}

// RenderedAgain returns an object as another render of the same files has it, at another time. That shows what
// is random in it, its name included. It is nil if nothing in the render is random.
func (m *Model) RenderedAgain(o *deploy.Object) *deploy.Object {
	d := o.Deployment
	if !m.Output(d).IsRandom {
		return nil
	}
	return m.renderedAgain.Get(d, func() map[*manifest.Resource]*deploy.Object {
		later := d.Recipe
		later.ClockShift = 400*24*time.Hour + time.Hour + time.Minute + time.Second
		first, second := m.Output(d).Items(), m.Variant(d, later, nil).Items()
		again := map[*manifest.Resource]*deploy.Object{}
		for i := 0; i < len(first) && len(first) == len(second); i++ {
			// kustomize sorts by name, so a random one can change places.
			j := slices.IndexFunc(second, func(item manifest.Item) bool {
				return item.Kind == first[i].Kind && item.Name == first[i].Name && item.Namespace == first[i].Namespace
			})
			if j < 0 && second[i].Kind == first[i].Kind {
				j = i
			}
			if j >= 0 {
				again[first[i].Resource] = &deploy.Object{Item: second[j], Deployment: d}
			}
		}
		return again
	})[o.Resource]
}

// moreAPIs returns those of the APIs that a first render looked for in vain which a
// source, a local catalog or the first render of another deployment in the cluster does serve.
func (m *Model) moreAPIs(d *deploy.Deployment) []string {
	catalog := m.schemas.CatalogOf(d.Cluster)
	return slices.DeleteFunc(slices.Clone(m.Renderer.Render(d).AbsentAPIs), func(api string) bool {
		parts := append(strings.SplitN(api, "/", 3), "", "")
		kind := schema.Kind{Group: parts[0], Version: parts[1], Kind: parts[2]}
		if !kind.CanBeCustom() || kind.Version == "" || catalog.IsBuiltInGroup(kind.Group) {
			return true
		}
		serves := func(crd *schema.Definition) bool { return crd.Serves(kind) }
		return !catalog.Serves(m.ctx, kind) && !slices.ContainsFunc(m.crdsNear(groupKey{scope{cluster: d.Cluster, reach: Possible}, kind.Group, true}), serves)
	})
}

// Objects returns what a deployment holds, the Applications that it generates included.
// It may leave out those that lack one of the words.
func (m *Model) Objects(d *deploy.Deployment, words ...string) []*deploy.Object {
	var objects []*deploy.Object
	for _, item := range m.Output(d).Items(words...) {
		objects = append(objects, &deploy.Object{Item: item, Deployment: d})
	}
	return append(objects, m.Generated(d)...)
}

// Generated returns the Applications that a deployment's ApplicationSets make.
func (m *Model) Generated(d *deploy.Deployment) []*deploy.Object {
	var objects []*deploy.Object
	for _, link := range m.Snapshot.Links[d] {
		for _, application := range link.Generated {
			objects = append(objects, &deploy.Object{Resource: application, Deployment: d, Generator: link.Object})
		}
	}
	return objects
}

// Apply says how an object gets into its cluster.
func Apply(o *deploy.Object) deploy.Apply {
	switch d := o.Deployment; {
	case o.Generator != nil:
		return deploy.Apply{}
	case d.Origin == nil: // either tool may come to deploy it
		return deploy.Apply{Recreates: argocd.Apply(d.Policy, o.Resource).Recreates || flux.Apply(d, o.Resource).Recreates}
	case d.Origin.Tool == deploy.Flux:
		return flux.Apply(d, o.Resource)
	}
	return argocd.Apply(o.Deployment.Policy, o.Resource)
}
