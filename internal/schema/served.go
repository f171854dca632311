package schema

import (
	"context"
	"path"
	"slices"
	"strings"
)

// IsBuiltInGroup reports whether the pinned Kubernetes version serves a group.
func (c *Catalog) IsBuiltInGroup(group string) bool {
	kubernetes, err := c.kubernetes()
	if err != nil {
		return false // Wait reports it
	}
	for kind := range kubernetes.kinds {
		if kind.Group == group {
			return true
		}
	}
	return false
}

// Serves reports whether a source or a local catalog has a kind or, for one without a name, any kind of its group and version.
func (c *Catalog) Serves(ctx context.Context, wanted Kind) bool {
	matches := func(kind Kind) bool {
		return kind.APIVersion() == wanted.APIVersion() && (wanted.Kind == "" || kind.Kind == wanted.Kind)
	}
	for _, load := range c.given {
		given, err := load()
		if err != nil {
			continue // Wait reports it
		}
		if given.api != nil && slices.ContainsFunc(given.api.sortedKinds(), matches) ||
			slices.ContainsFunc(given.definitions, func(crd *Definition) bool { return crd.Serves(wanted) }) {
			return true
		}
	}
	if wanted.Kind != "" {
		schemas, _ := inLocations(ctx, c.local, wanted) // a broken schema is reported where it is used
		return len(schemas) > 0
	}
	for _, catalog := range c.local {
		for _, name := range catalog.template.Expand(wanted.APIVersion(), "*") {
			for _, file := range catalog.list(path.Dir(name)) {
				if isMatch, _ := path.Match(path.Base(name), file); isMatch && strings.Contains(name, wanted.Version) {
					return true
				}
			}
		}
	}
	return false
}

// Serves reports whether the CRD serves a kind or, for one without a name, its group and version.
func (d *Definition) Serves(kind Kind) bool {
	return d.Group == kind.Group && (kind.Kind == "" || kind.Kind == d.Kind) && slices.Contains(d.APIVersions, kind.APIVersion())
}
