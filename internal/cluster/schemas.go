package cluster

import (
	"reflect"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate"
)

// CRDKind is the kind of a CRD.
const CRDKind = "CustomResourceDefinition"

// Schemas is what is known of kinds before anything is rendered: the catalog, and the CRDs in a tree's files.
type Schemas struct {
	// Catalog has the Kubernetes version of the run, and Versions names the clusters that have another.
	Catalog  *schema.Catalog
	Versions deploy.Versions
	releases map[*schema.Catalog]release
	options  validate.Options
	verdicts *parallel.Memo[verdictKey, validate.Verdict]
	index    *inputs.Index
	files    parallel.Memo[string, []*schema.Definition]
	// InFiles returns the CRDs of all files that are not excluded, whether or not anything deploys them.
	InFiles func() []*schema.Definition
}

// release is what the clusters of one Kubernetes version share.
type release struct {
	validator    *validate.Validator
	capabilities func() recipe.Cluster
}

// NewSchemas joins a catalog and a tree.
func NewSchemas(catalog *schema.Catalog, versions deploy.Versions, options validate.Options, index *inputs.Index, exclude []string) *Schemas {
	s := &Schemas{Catalog: catalog, Versions: versions, releases: map[*schema.Catalog]release{}, options: options, index: index}
	s.verdicts = new(parallel.Memo[verdictKey, validate.Verdict])
	for _, entry := range append(deploy.Versions{{}}, versions...) {
		at := catalog.At(entry.Kubernetes)
		s.releases[at] = release{validate.New(at, options), sync.OnceValue(func() recipe.Cluster { return s.capabilities(at) })}
	}
	s.InFiles = sync.OnceValue(func() []*schema.Definition {
		names := slices.DeleteFunc(slices.Clone(index.Mentioning(CRDKind).Names), func(name string) bool { return repo.MatchesAny(exclude, name) })
		return slices.Concat(parallel.Map(names, s.In)...)
	})
	return s
}

// Inherit lets unused schemas share the verdicts of another tree's, if their options are the same.
func (s *Schemas) Inherit(origin *Schemas) {
	if reflect.DeepEqual(s.options, origin.options) {
		s.verdicts = origin.verdicts
	}
}

// In returns the CRDs of one file. It parses only their outlines.
func (s *Schemas) In(name string) []*schema.Definition {
	text := s.index.Text(name)
	if !manifest.MayHold(text, CRDKind) {
		return nil
	}
	return s.files.Get(name, func() []*schema.Definition { return schema.IndexFile(name, text) })
}

// CatalogOf returns the catalog for a cluster's Kubernetes version.
func (s *Schemas) CatalogOf(cluster deploy.Cluster) *schema.Catalog {
	return s.Catalog.At(s.Versions.Of(cluster).Kubernetes)
}

// Capabilities is what charts first see of a cluster: its version, with every CRD that a file defines.
func (s *Schemas) Capabilities(cluster deploy.Cluster) recipe.Cluster {
	return s.releases[s.CatalogOf(cluster)].capabilities()
}

func (s *Schemas) capabilities(catalog *schema.Catalog) recipe.Cluster {
	versions := catalog.APIVersions()
	for _, crd := range s.InFiles() {
		for _, apiVersion := range crd.APIVersions {
			versions = append(versions, apiVersion, apiVersion+"/"+crd.Kind)
		}
	}
	slices.Sort(versions)
	return recipe.Cluster{KubeVersion: "v" + catalog.Release().String(), APIVersions: slices.Compact(versions)}
}
