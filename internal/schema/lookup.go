package schema

import (
	"context"
	"slices"
)

// Lookup returns the schemas of a kind from the first source that has any:
// none, one, or several copies of equal standing. sameTarget holds the CRDs
// that are deployed with the resource. An error is a *BrokenError, or says that
// a source could not be had.
func (c *Catalog) Lookup(ctx context.Context, kind Kind, sameTarget []*Definition) ([]*Schema, error) {
	kubernetes, err := c.kubernetes()
	if err != nil {
		return nil, err
	}
	if _, isBuiltIn := kubernetes.kinds[kind]; !isBuiltIn {
		if schemas := c.usableSchemasIn(sameTarget, kind); schemas != nil {
			return schemas, nil
		}
	}
	return once(&c.found, kind, func() ([]*Schema, error) { return c.search(ctx, kubernetes, kind) })
}

// search holds the order in which sources win.
func (c *Catalog) search(ctx context.Context, kubernetes *api, kind Kind) ([]*Schema, error) {
	if builtIn := kubernetes.schema(kind); builtIn != nil {
		return []*Schema{builtIn}, nil
	}
	if kubernetes.governs(kind) {
		return nil, nil
	}
	for _, tier := range []func() ([]*Schema, error){
		func() ([]*Schema, error) {
			return c.usableSchemasIn(definitionsIn(c.repository.Deployed, kind), kind), nil
		},
		func() ([]*Schema, error) { return c.inSources(kind) },
		func() ([]*Schema, error) { return inLocations(ctx, c.local, kind) },
		func() ([]*Schema, error) { return c.inBundles(kind) },
		func() ([]*Schema, error) {
			return c.usableSchemasIn(definitionsIn(c.repository.Other, kind), kind), nil
		},
		func() ([]*Schema, error) { return inLocations(ctx, c.remote, kind) },
	} {
		if schemas, err := tier(); len(schemas) > 0 || err != nil {
			return schemas, err
		}
	}
	return nil, nil
}

// governs reports whether only Kubernetes could serve a kind, so that no catalog may revive a removed one.
func (a *api) governs(kind Kind) bool {
	for known := range a.kinds {
		if known.Group == kind.Group && (known.Kind == kind.Kind || !kind.CanBeCustom()) {
			return true
		}
	}
	return kind.Group == "extensions"
}

// usableSchemasIn returns the schemas that definitions give a kind. One that does not
// parse, such as a chart's template, defines nothing.
func (s *sources) usableSchemasIn(definitions []*Definition, kind Kind) []*Schema {
	schemas, _ := s.schemasIn(definitions, kind)
	return schemas
}

// schemasIn is usableSchemasIn for definitions that ought to parse. Its error matters only if there are no schemas.
func (s *sources) schemasIn(definitions []*Definition, kind Kind) (schemas []*Schema, broken error) {
	var tried []*Definition
	for _, definition := range definitions {
		if definition.Kind != kind.Kind || definition.Group != kind.Group || slices.ContainsFunc(tried, definition.sameText) {
			continue
		}
		tried = append(tried, definition)
		served, err := definition.served(s.options.Fetcher)
		if err != nil {
			broken = &BrokenError{definition.Origin, err}
		}
		for _, schema := range served {
			if schema.Version == kind.Version {
				schemas = append(schemas, schema)
			}
		}
	}
	return schemas, broken
}

func (d *Definition) sameText(other *Definition) bool {
	return d == other || d.text != nil && string(d.text) == string(other.text)
}

func (s *sources) inSources(kind Kind) ([]*Schema, error) {
	for _, load := range s.given {
		given, err := load()
		if err != nil {
			return nil, err
		}
		if given.api == nil {
			if schemas, err := s.schemasIn(given.definitions, kind); schemas != nil || err != nil {
				return schemas, err
			}
		} else if schema := given.api.schema(kind); schema != nil {
			return []*Schema{schema}, nil
		}
	}
	return nil, nil
}

func (s *sources) inBundles(kind Kind) ([]*Schema, error) {
	for _, pinned := range append(slices.Clip(s.bundles), s.flux) {
		if pinned.mayDefine(kind) {
			definitions, err := pinned.definitions()
			if err != nil {
				return nil, err
			}
			return s.schemasIn(definitions, kind)
		}
	}
	return nil, nil
}

// Resembling returns the served kinds that pass a test of their group and kind,
// from every source that can be listed. It explains a Lookup that found nothing.
func (c *Catalog) Resembling(ctx context.Context, missed Kind, sameTarget []*Definition, resembles func(group, kind string) bool) []Kind {
	kinds, _ := c.BuiltInKinds() // Lookup has reported any error here
	definitions := slices.Concat(sameTarget, definitionsIn(c.repository.Deployed, missed), definitionsIn(c.repository.Other, missed))
	for _, load := range c.given {
		if given, err := load(); err == nil && given.api != nil {
			kinds = append(kinds, given.api.sortedKinds()...)
		} else if err == nil {
			definitions = append(definitions, given.definitions...)
		}
	}
	for _, pinned := range append(slices.Clip(c.bundles), c.flux) {
		if pinned.mayDefine(missed) {
			held, _ := pinned.definitions()
			definitions = append(definitions, held...)
		} else {
			kinds = append(kinds, pinned.kinds...)
		}
	}
	for _, definition := range definitions {
		if resembles(definition.Group, definition.Kind) {
			served, _ := definition.served(c.options.Fetcher)
			for _, schema := range served {
				kinds = append(kinds, schema.Kind)
			}
		}
	}
	for _, catalog := range c.local {
		kinds = append(kinds, catalog.exportedNear(ctx, missed)...)
	}
	return slices.DeleteFunc(kinds, func(kind Kind) bool { return !resembles(kind.Group, kind.Kind) })
}
