package schema

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// Location is a source or a schema location, as the user gave it.
type Location struct {
	// Spec is a URL, "default", or a path or template.
	Spec string
	// InRepo marks a path relative to the root, which is read only through the tree.
	InRepo bool
	// FromCheckout marks one that the config file named.
	FromCheckout bool
}

// Options say where schemas come from. A version starts with "v", or is empty for the default.
type Options struct {
	Fetcher                                                          *fetch.Client
	Tree                                                             *repo.Tree
	KubernetesVersion, ArgoCDVersion, GatewayAPIVersion, FluxVersion string
	// ClusterVersions are the Kubernetes versions of clusters that have their own.
	ClusterVersions []string
	// Sources are CRD bundles and OpenAPI documents; Locations are kubeconform's templates.
	Sources, Locations []Location
}

// Catalog knows every source of schemas.
type Catalog struct {
	*sources
	repository Repository
	found      parallel.Memo[Kind, loaded[[]*Schema]]
}

// sources is what the views of a catalog share.
type sources struct {
	options    Options
	release    *version.Version
	kubernetes func() (*api, error)
	bundles    []*bundle
	// flux is the one bundle that is downloaded only for a manifest of its kinds.
	flux  *bundle
	given []func() (*source, error)
	// local and remote are the locations, each in the order given.
	local, remote []*location
	// others holds the catalog for each of ClusterVersions.
	others map[string]*Catalog
	// started holds what Open set going.
	started []func() error
}

// Open starts loading the sources that are sure to be needed, and returns at once.
func Open(ctx context.Context, options Options) (*Catalog, error) {
	options.KubernetesVersion = cmp.Or(options.KubernetesVersion, DefaultKubernetesVersion)
	options.ArgoCDVersion = cmp.Or(options.ArgoCDVersion, DefaultArgoCDVersion)
	options.GatewayAPIVersion = cmp.Or(options.GatewayAPIVersion, DefaultGatewayAPIVersion)
	options.FluxVersion = cmp.Or(options.FluxVersion, DefaultFluxVersion)
	s := &sources{options: options, others: map[string]*Catalog{}}
	if err := s.setKubernetes(ctx, options.KubernetesVersion); err != nil {
		return nil, err
	}
	start(s, s.kubernetes)
	s.bundles = s.pinnedBundles(ctx)
	if options.Fetcher.HasProxy() {
		for _, pinned := range s.bundles {
			start(s, pinned.definitions)
		}
	}
	s.flux = s.fluxBundle(ctx)
	for _, given := range options.Sources {
		load := sync.OnceValues(func() (*source, error) { return s.loadSource(ctx, given) })
		s.given = append(s.given, load)
		start(s, load)
	}
	for _, release := range options.ClusterVersions {
		if release == options.KubernetesVersion || s.others[release] != nil {
			continue
		}
		other := *s
		if err := other.setKubernetes(ctx, release); err != nil {
			return nil, err
		}
		start(s, other.kubernetes)
		s.others[release] = &Catalog{sources: &other}
	}
	return &Catalog{sources: s}, nil
}

// setKubernetes sets all that depends on the Kubernetes version.
func (s *sources) setKubernetes(ctx context.Context, release string) (err error) {
	if s.release, err = version.ParseGeneric(release); err != nil {
		return errors.New("the Kubernetes version must look like " + DefaultKubernetesVersion)
	}
	s.options.KubernetesVersion, s.local, s.remote = release, nil, nil
	s.kubernetes = sync.OnceValues(func() (*api, error) { return s.loadKubernetes(ctx) })
	return s.addLocations()
}

// At returns the catalog for one of the ClusterVersions, and for any other text c itself.
func (c *Catalog) At(release string) *Catalog { return cmp.Or(c.others[release], c) }

// start runs a load, which must remember its result, in the background.
func start[T any](s *sources, load func() (T, error)) {
	wait := func() error {
		_, err := load()
		return err
	}
	s.started = append(s.started, wait)
	go func() { _ = wait() }() // Wait reports the error
}

// Wait waits for what Open started, and says which sources could not be had.
func (c *Catalog) Wait() error {
	var failures []error
	for _, wait := range c.started {
		failures = append(failures, wait())
	}
	return errors.Join(failures...)
}

// Repository gives the CRDs in a repository that may define a kind, or for the zero Kind all of them.
// Deployed gives those that go to the cluster at hand, and Other the rest. Either may be nil.
type Repository struct{ Deployed, Other func(Kind) []*Definition }

func definitionsIn(find func(Kind) []*Definition, kind Kind) []*Definition {
	if find == nil {
		return nil
	}
	return find(kind)
}

// WithRepository returns a view that also knows a repository's CRDs. It asks for them only when a kind is not built in.
func (c *Catalog) WithRepository(repository Repository) *Catalog {
	return &Catalog{sources: c.sources, repository: repository}
}

// Release returns the pinned Kubernetes version.
func (c *Catalog) Release() *version.Version { return c.release }

// BuiltInKinds lists the kinds that the pinned Kubernetes version can create, sorted.
func (c *Catalog) BuiltInKinds() ([]Kind, error) {
	kubernetes, err := c.kubernetes()
	if err != nil {
		return nil, err
	}
	return kubernetes.sortedKinds(), nil
}

// IsBuiltIn reports whether a kind is among those.
func (c *Catalog) IsBuiltIn(kind Kind) bool {
	kubernetes, err := c.kubernetes()
	if err != nil {
		return false // Wait reports it
	}
	_, isBuiltIn := kubernetes.kinds[kind]
	return isBuiltIn
}

// ObjectMeta returns the schema of metadata.
func (c *Catalog) ObjectMeta() (*Node, error) {
	kubernetes, err := c.kubernetes()
	if err != nil {
		return nil, err
	}
	return kubernetes.document.definition(objectMetaName), nil
}

// APIVersions lists group/version and group/version/Kind for all that a cluster
// with the pinned sources serves by default, as Helm's capabilities do.
func (c *Catalog) APIVersions() []string {
	kinds, _ := c.BuiltInKinds() // Wait reports the error
	kinds = slices.DeleteFunc(kinds, func(kind Kind) bool { return !c.ServedByDefault(kind) })
	for _, pinned := range c.bundles {
		kinds = append(kinds, pinned.kinds...)
	}
	var versions []string
	for _, kind := range kinds {
		versions = append(versions, kind.APIVersion(), kind.String())
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
