package cluster

import (
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate"
)

// Schemas returns what the model knows of kinds without rendering.
func (m *Model) Schemas() *Schemas { return m.schemas }

// crdsOf returns a deployment's CRDs. Those of its first render can be had without asking the cluster for any.
func (m *Model) crdsOf(d *deploy.Deployment, fromFirstRender bool) []*schema.Definition {
	if isLooseFile(d) && !m.Renderer.Index.MayHold(d, CRDKind) {
		return nil // there may be too many to remember
	}
	return m.groups.Get(groupKey{own: d, fromFirstRender: fromFirstRender}, func() (crds []*schema.Definition) {
		if !d.IsBuilt() {
			for _, name := range d.Recipe.Files {
				crds = append(crds, m.schemas.In(name)...)
			}
			return crds
		}
		output := m.Renderer.Render(d)
		if !fromFirstRender {
			output = m.Output(d)
		}
		for _, crd := range output.CRDs() {
			crds = append(crds, m.definitions.Get(crd.Resource, func() *schema.Definition { return schema.FromOutline(d.Name, crd.Resource, crd.Text) }))
		}
		return slices.DeleteFunc(crds, func(crd *schema.Definition) bool { return crd == nil })
	})
}

type groupKey struct {
	scope
	group           string
	fromFirstRender bool
}

// crdsNear returns all CRDs of the deployments that could hold one of a group. The others among them help to explain a typo.
func (m *Model) crdsNear(key groupKey) []*schema.Definition {
	return m.groups.Get(key, func() []*schema.Definition {
		return slices.Concat(parallel.MapN(m.Renderer.Width(), m.mayHold(key.scope, []string{CRDKind, key.group}), func(d *deploy.Deployment) []*schema.Definition {
			return m.crdsOf(d, key.fromFirstRender)
		})...)
	})
}

// Validator returns the API server of a deployment's cluster. A kind that the cluster
// is sure to have a CRD for is judged by that alone; other copies serve only in its absence.
func (m *Model) Validator(d *deploy.Deployment) *validate.Validator {
	return m.validators.Get(d.Cluster, func() *validate.Validator {
		near := func(reach Reach, kind schema.Kind) []*schema.Definition {
			return m.crdsNear(groupKey{cluster: d.Cluster, reach: reach, group: kind.Group})
		}
		isDefined := func(kind schema.Kind) bool {
			return slices.ContainsFunc(near(Certain, kind), func(crd *schema.Definition) bool { return crd.Group == kind.Group && crd.Kind == kind.Kind })
		}
		catalog := m.schemas.CatalogOf(d.Cluster)
		return m.schemas.releases[catalog].validator.With(catalog.WithRepository(schema.Repository{
			Deployed: func(kind schema.Kind) []*schema.Definition {
				if isDefined(kind) {
					return near(Certain, kind)
				}
				return near(Possible, kind)
			},
			Other: func(kind schema.Kind) []*schema.Definition {
				if isDefined(kind) {
					return nil
				}
				return slices.Concat(near(Anywhere, kind), m.schemas.InFiles())
			},
		}))
	})
}

// Scope is what an object's deployment says about how to validate it.
func (m *Model) Scope(o *deploy.Object) validate.Scope {
	d, apply := o.Deployment, Apply(o)
	scope := validate.Scope{Literal: d.Policy.IsLiteral && o.Generator == nil, Partial: d.IsFragment && !d.IsBuilt() || apply.Unvalidated && apply.Method == deploy.ServerSide}
	scope.Decrypts, scope.HasVariables = d.Policy.Decrypts, d.Policy.HasUnknownVariables
	if o.Namespace == "" {
		scope.Namespace = d.Namespace
	}
	if m.IsCustom(o) {
		scope.CRDs = slices.DeleteFunc(slices.Clone(m.crdsOf(d, false)), func(crd *schema.Definition) bool { return crd.Group != o.Group() })
	}
	return scope
}

// IsCustom reports whether a CRD could define an object's kind.
func (m *Model) IsCustom(o *deploy.Object) bool {
	return schema.KindOf(o.APIVersion, o.Kind).CanBeCustom() && o.Kind != CRDKind
}

type verdictKey struct {
	// validator is nil for a built-in kind, on which all clusters and trees with one catalog agree.
	validator                      *validate.Validator
	catalog                        *schema.Catalog
	resource                       *manifest.Resource
	namespace, crds                string
	literal, partial, metadataOnly bool
	decrypts, hasVariables         bool
}

// Create gives the API server's verdict on an object. Renders share identical resources, and so their verdicts.
func (m *Model) Create(o *deploy.Object, scope validate.Scope) validate.Verdict {
	validator := m.Validator(o.Deployment)
	if o.Deployment.IsLoose() {
		return validator.Create(m.ctx, o.Resource, scope)
	}
	key := verdictKey{validator, m.schemas.CatalogOf(o.Deployment.Cluster), o.Resource, scope.Namespace, "", scope.Literal, scope.Partial, scope.MetadataOnly, scope.Decrypts, scope.HasVariables}
	if key.catalog.IsBuiltIn(schema.KindOf(o.APIVersion, o.Kind)) {
		key.validator = nil
	}
	for _, crd := range scope.CRDs {
		key.crds += fmt.Sprintf("%p", crd)
	}
	return m.schemas.verdicts.Get(key, func() validate.Verdict { return validator.Create(m.ctx, o.Resource, scope) })
}

// Update gives the verdict on applying the object over its earlier form.
func (m *Model) Update(before *manifest.Resource, o *deploy.Object, sync validate.Sync) []manifest.Problem {
	scope := m.Scope(o)
	scope.Partial = scope.Partial && o.Deployment.IsFragment // a manifest that may be partial is judged if it is whole
	return m.Validator(o.Deployment).Update(m.ctx, before, o.Resource, scope, sync)
}

// ServerSideApply returns what a server-side apply refuses in an object, and a create does not.
func (m *Model) ServerSideApply(o *deploy.Object, scope validate.Scope) []manifest.Problem {
	return m.Validator(o.Deployment).ServerSideApply(m.ctx, o.Resource, scope, Apply(o).Method == deploy.ServerSide)
}

// NeedsMoreRenders reports whether finding an object's schema would take a render that the run does not need otherwise.
func (m *Model) NeedsMoreRenders(o *deploy.Object, own []*schema.Definition) bool {
	kind := schema.KindOf(o.APIVersion, o.Kind)
	return m.IsCustom(o) && !m.schemas.CatalogOf(o.Deployment.Cluster).IsBuiltInGroup(kind.Group) && !slices.ContainsFunc(own, func(crd *schema.Definition) bool { return crd.Serves(kind) }) &&
		m.costlyGroups.Get(kind.Group, func() bool {
			return slices.ContainsFunc(m.mayHold(scope{reach: Anywhere}, []string{CRDKind, kind.Group}), m.isCostly)
		})
}

// CRDHolders returns the deployments that could bring the CRD of an object's kind to its cluster.
func (m *Model) CRDHolders(o *deploy.Object) []*deploy.Deployment {
	return m.mayHold(scopeOf(o.Deployment, Possible), []string{CRDKind, o.Group()})
}

// FileCatalog returns the catalog with the CRDs of the repository's files. It renders nothing.
func (s *Schemas) FileCatalog() *schema.Catalog {
	return s.Catalog.WithRepository(schema.Repository{Other: func(schema.Kind) []*schema.Definition { return s.InFiles() }})
}

// FindCRDs returns the CRDs within reach of d that define a kind.
func (m *Model) FindCRDs(d *deploy.Deployment, reach Reach, group, kind string) []*deploy.Object {
	within := scopeOf(d, reach)
	ofGroup := m.crdObjects.Get(groupKey{scope: within, group: group}, func() []*deploy.Object {
		all := parallel.MapN(m.Renderer.Width(), m.mayHold(within, []string{CRDKind, group}), func(holder *deploy.Deployment) []*deploy.Object {
			return m.Objects(holder, CRDKind, group)
		})
		return slices.DeleteFunc(slices.Concat(all...), func(o *deploy.Object) bool {
			return !o.Is("apiextensions.k8s.io", CRDKind) || manifest.Get[string](o.Object, "spec", "group") != group || Apply(o).Method == deploy.Skip
		})
	})
	return slices.DeleteFunc(slices.Clone(ofGroup), func(crd *deploy.Object) bool {
		return manifest.Get[string](crd.Object, "spec", "names", "kind") != kind
	})
}

// IsKeptElsewhere reports whether the settings provide the schema of an object's kind, which says that its CRD comes from outside the repository.
func (m *Model) IsKeptElsewhere(o *deploy.Object) bool {
	found, _ := m.schemas.CatalogOf(o.Deployment.Cluster).Lookup(m.ctx, schema.KindOf(o.APIVersion, o.Kind), nil) // Create reports the error
	return len(found) > 0
}

// ScopeOfKind says whether an object's kind has no namespace. A plain JSON schema does not tell.
func (m *Model) ScopeOfKind(o *deploy.Object) (isClusterScoped, isKnown bool) {
	verdict := m.Create(o, m.Scope(o))
	isDefined := !m.IsCustom(o) || m.schemas.CatalogOf(o.Deployment.Cluster).IsBuiltInGroup(o.Group()) || o.Group() == argocd.Group || o.Group() == schema.GatewayGroup
	isUnknown := func(problem manifest.Problem) bool {
		return problem.Rule == finding.UnknownKind || problem.Rule == finding.RemovedAPI
	}
	return verdict.ClusterScoped, verdict.ClusterScoped || verdict.Outcome != validate.Unchecked && !slices.ContainsFunc(verdict.Problems, isUnknown) &&
		(isDefined || len(m.FindCRDs(o.Deployment, Anywhere, o.Group(), o.Kind)) > 0)
}
