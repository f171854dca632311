package cluster

import (
	"slices"
	"sync"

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
	Catalog   *schema.Catalog
	validator *validate.Validator
	index     *inputs.Index
	files     parallel.Memo[string, []*schema.Definition]
	// InFiles returns the CRDs of all files that are not excluded, whether or not anything deploys them.
	InFiles func() []*schema.Definition
}

// NewSchemas joins a catalog and a tree.
func NewSchemas(catalog *schema.Catalog, options validate.Options, index *inputs.Index, exclude []string) *Schemas {
	s := &Schemas{Catalog: catalog, validator: validate.New(catalog, options), index: index}
	s.InFiles = sync.OnceValue(func() []*schema.Definition {
		names := slices.DeleteFunc(slices.Clone(index.Mentioning(CRDKind).Names), func(name string) bool { return repo.MatchesAny(exclude, name) })
		return slices.Concat(parallel.Map(names, s.In)...)
	})
	return s
}

// In returns the CRDs of one file. It parses only their outlines.
func (s *Schemas) In(name string) []*schema.Definition {
	text := s.index.Text(name)
	if !manifest.MayHold(text, CRDKind) {
		return nil
	}
	return s.files.Get(name, func() []*schema.Definition { return schema.IndexFile(name, text) })
}

// Capabilities is the cluster that charts first see: the pinned version, with every CRD that a file defines.
func (s *Schemas) Capabilities() recipe.Cluster {
	versions := s.Catalog.APIVersions()
	for _, crd := range s.InFiles() {
		for _, apiVersion := range crd.APIVersions {
			versions = append(versions, apiVersion, apiVersion+"/"+crd.Kind)
		}
	}
	slices.Sort(versions)
	return recipe.Cluster{KubeVersion: "v" + s.Catalog.Release().String(), APIVersions: slices.Compact(versions)}
}
