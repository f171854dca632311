package schema

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/parallel"
)

// ExportOptions say what catalog to write.
type ExportOptions struct {
	// Out is the folder on disk.
	Out string
	// Check only reports the drift.
	Check bool
	// Descriptions keeps the prose of each field.
	Descriptions bool
	// Definitions adds the named definitions of the sources that are OpenAPI documents.
	Definitions bool
	// FromCluster adds the CRDs of the cluster that Kubeconfig and Context name, or kubectl's current one.
	FromCluster         bool
	Kubeconfig, Context string
}

// Drift is how a folder differed from the catalog. Names are relative to the folder, and sorted.
type Drift struct {
	// Written counts the files of the catalog, whether or not they had to change.
	Written                 int
	Added, Changed, Removed []string
}

// export gathers the files of a catalog. Of several under one name, the first wins.
type export struct {
	options ExportOptions
	files   map[string]func() map[string]any
}

// safeName keeps a name that a CRD chose from leading out of its folder.
var safeName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*\.json$`)

// Export writes one JSON Schema for each kind that the catalog knows, leaving out its locations.
func (c *Catalog) Export(ctx context.Context, options ExportOptions) (Drift, error) {
	e := &export{options, map[string]func() map[string]any{}}
	if err := c.gather(ctx, e); err != nil {
		return Drift{}, err
	}
	out, err := openFolder(options.Out, options.Check)
	if err != nil {
		return Drift{}, err
	}
	defer out.close()
	names := slices.Sorted(maps.Keys(e.files))
	failures := parallel.Map(names, func(name string) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return out.put(name, indented(e.files[name]()))
	})
	if err := cmp.Or(failures...); err != nil {
		return Drift{}, err
	}
	return out.finish(names)
}

func (c *Catalog) gather(ctx context.Context, e *export) error {
	if err := c.Wait(); err != nil {
		return err
	}
	kubernetes, err := c.kubernetes()
	if e.options.Descriptions {
		kubernetes, err = fetchAs(ctx, c.options.Fetcher, c.kubernetesRequest(), func(data []byte) (*api, error) { return c.loadOpenAPI(data, "", BuiltIn, true) })
	}
	if err != nil {
		return err
	}
	e.addAPI(kubernetes)
	var errs []error
	if e.options.FromCluster {
		live, err := clusterDefinitions(ctx, e.options.Kubeconfig, e.options.Context)
		errs = append(errs, err, e.addDefinitions(live))
	}
	// Among the repository's files, one that does not parse is a template, and defines nothing.
	deployed, other := definitionsIn(c.repository.Deployed, Kind{}), definitionsIn(c.repository.Other, Kind{})
	_ = e.addDefinitions(deployed)
	for _, load := range c.given {
		given, _ := load() // Wait has reported any error
		errs = append(errs, e.addSource(c.sources, given))
	}
	for _, pinned := range c.bundles {
		definitions, err := pinned.definitions()
		errs = append(errs, err, e.addDefinitions(definitions))
	}
	_ = e.addDefinitions(other)
	return errors.Join(errs...)
}

func (e *export) add(name string, build func() map[string]any) {
	if e.files[name] == nil && safeName.MatchString(name) {
		e.files[name] = build
	}
}

func (e *export) addSchema(schema *Schema) {
	// For a core kind, kubeconform's {{.Group}} is the version.
	folder, _, _ := strings.Cut(schema.APIVersion(), "/")
	name := strings.ToLower(folder + "/" + schema.Kind.Kind + "_" + schema.Version + ".json")
	e.add(name, func() map[string]any { return toDraft07(schema, e.options.Descriptions) })
}

func (e *export) addAPI(loaded *api) {
	for _, kind := range loaded.sortedKinds() {
		e.addSchema(loaded.schema(kind))
	}
}

// addDefinitions adds all that parse, and reports the last that does not.
func (e *export) addDefinitions(definitions []*Definition) (broken error) {
	for i, result := range parallel.Map(definitions, func(definition *Definition) (result loaded[[]crdVersion]) {
		result.value, result.err = definition.versions()
		return result
	}) {
		if result.err != nil {
			broken = &BrokenError{definitions[i].Origin, result.err}
		}
		for _, version := range result.value {
			e.addSchema(version.schema(definitions[i].Origin))
		}
	}
	return broken
}

func (e *export) addSource(s *sources, given *source) error {
	if given.api == nil {
		return e.addDefinitions(given.definitions)
	}
	loaded, err := s.loadOpenAPI(given.data, "", Aggregated, e.options.Descriptions)
	if err != nil {
		return err
	}
	e.addAPI(loaded)
	if e.options.Definitions {
		described, _ := parseOpenAPI(given.data) // it has been loaded
		unsafe := regexp.MustCompile(`^[.-]|[^\w.-]`)
		for _, name := range slices.Sorted(maps.Keys(described.Definitions)) {
			e.add("definitions/"+unsafe.ReplaceAllString(name, "_")+".json", func() map[string]any { return described.namedDefinition(name) })
		}
	}
	return nil
}

// indented gives the same bytes for the same value: map keys come sorted.
func indented[T any](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // everything here was read from JSON or YAML
	return text.Bytes()
}
