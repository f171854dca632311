package schema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/schema/generic"
	"github.com/kubevet/kubevet/internal/spelling"
)

const (
	// rootCatalog is the folder that is found without being named.
	rootCatalog   = "schemas"
	catalogLayout = "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"
	// repoScheme marks the address of a schema in the repository, so that its references stay inside.
	repoScheme = "repository"
)

// location is a place that holds one JSON Schema a kind.
type location struct {
	Location
	sources  *sources
	template *generic.Template
	files    parallel.Memo[string, loaded[*Schema]]
}

// addLocations sorts the locations into local and remote ones. Those that were named come before the root catalog.
func (s *sources) addLocations() error {
	var all []Location
	for _, given := range s.options.Locations {
		if all = append(all, given); given.Spec != "default" && !strings.HasSuffix(given.Spec, "json") && !fetch.IsURL(given.Spec) {
			// A bare folder may be laid out as kubeconform's default is, or as a catalog.
			given.Spec += catalogLayout
			all = append(all, given)
		}
	}
	if s.options.Tree.IsDir(rootCatalog) {
		all = append(all, Location{Spec: rootCatalog + catalogLayout, InRepo: true, FromCheckout: true})
	}
	for _, given := range all {
		template, err := generic.ParseTemplate(given.Spec, s.options.KubernetesVersion)
		if err != nil {
			return fmt.Errorf("the schema location %s: %w", given.name(), err)
		}
		if added := (&location{Location: given, sources: s, template: template}); given.Spec == "default" || fetch.IsURL(given.Spec) {
			s.remote = append(s.remote, added)
		} else {
			s.local = append(s.local, added)
		}
	}
	return nil
}

func inLocations(ctx context.Context, locations []*location, kind Kind) ([]*Schema, error) {
	if strings.ContainsAny(kind.Group+kind.Version+kind.Kind, `/\?#%@:`) || strings.Contains(kind.APIVersion(), "..") {
		return nil, nil // a manifest must not steer the path
	}
	for _, l := range locations {
		for _, name := range l.template.Expand(kind.APIVersion(), kind.Kind) {
			found, err := l.load(ctx, name)
			if err != nil {
				return nil, err
			}
			// File names are in lower case, so only a file that names its kind can tell HttpRoute from HTTPRoute.
			if found != nil && (found.Kind == Kind{} || found.Kind == kind) {
				schema := *found
				schema.Kind = kind
				return []*Schema{&schema}, nil
			}
		}
	}
	return nil, nil
}

// load returns the schema in a file, or nil if there is no such file.
func (l *location) load(ctx context.Context, name string) (*Schema, error) {
	return once(&l.files, name, func() (*Schema, error) {
		file := Location{name, l.InRepo, l.FromCheckout}
		keywords, err := read(ctx, l.sources, file, "schema", decodeSchemaFile)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fetch.ErrNotFound), errors.Is(err, fetch.ErrOffline):
			return nil, nil
		case err != nil && fetch.IsURL(name):
			return nil, err
		case err != nil:
			return nil, &BrokenError{file.name(), errors.Unwrap(err)}
		}
		schema, err := fromSchemaFile(keywords, l.InRepo && repo.Under(name, rootCatalog))
		if err == nil && schema.Style == Generic {
			schema.JSONSchema, err = generic.Compile(addressOf(file), keywords, func(address string) (any, error) { return l.follow(ctx, name, address) })
		}
		if err != nil {
			return nil, &BrokenError{file.name(), errors.New(strings.ReplaceAll(err.Error(), repoScheme+":///", ""))}
		}
		schema.Origin = file.name()
		return schema, nil
	})
}

func addressOf(file Location) string {
	switch {
	case fetch.IsURL(file.Spec):
		return file.name()
	case file.InRepo:
		return (&url.URL{Scheme: repoScheme, Path: "/" + file.Spec}).String()
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(file.Spec)}).String()
}

// follow reads a schema that the file named from refers to. A reference leads to
// the network, or to files as far as from itself could be trusted.
func (l *location) follow(ctx context.Context, from, address string) (any, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	var file Location
	switch {
	case fetch.IsURL(address):
		file = Location{Spec: address, FromCheckout: true}
	case parsed.Scheme == repoScheme && l.InRepo && !fetch.IsURL(from):
		file = Location{Spec: strings.TrimPrefix(parsed.Path, "/"), InRepo: true}
	case parsed.Scheme == "file" && !l.InRepo && !fetch.IsURL(from):
		file = Location{Spec: filepath.FromSlash(parsed.Path)}
	default:
		return nil, repo.ErrOutside
	}
	return read(ctx, l.sources, file, "schema", decodeSchemaFile)
}

// exportedNear returns the kinds of files that kubevet wrote beside the missing
// one, under similar names. Other files do not tell whether a version was left out.
func (l *location) exportedNear(ctx context.Context, missed Kind) []Kind {
	var kinds []Kind
	for _, name := range l.template.Expand(path.Base(missed.Group)+"/v1", "kind") {
		for _, file := range l.list(path.Dir(name)) {
			if kind, _, _ := strings.Cut(file, "_"); spelling.Distance(kind, missed.Kind) > 2 {
				continue
			}
			if schema, _ := l.load(ctx, path.Join(path.Dir(name), file)); schema != nil && schema.Style != BuiltIn && schema.Kind != (Kind{}) {
				kinds = append(kinds, schema.Kind)
			}
		}
	}
	return kinds
}

// list names the files of a folder, which need not exist.
func (l *location) list(dir string) []string {
	var names []string
	if l.InRepo {
		entries, _ := l.sources.options.Tree.List(dir)
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
	} else if !l.FromCheckout {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}
