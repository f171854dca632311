// Package schema finds the schema of a kind, and writes catalogs of them.
//
// A Catalog gathers the pinned sources, the user's sources and locations, and
// the repository's CRDs. Sources are only indexed up front; a kind's schema is
// parsed when it is first looked up, and its nodes when a value first reaches
// them. Everything here is safe for concurrent use.
package schema

import (
	"fmt"
	"strings"

	"github.com/kubevet/kubevet/internal/schema/generic"
)

// Kind is a group, version and kind.
type Kind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// KindOf splits an apiVersion.
func KindOf(apiVersion, kind string) Kind {
	if group, version, found := strings.Cut(apiVersion, "/"); found {
		return Kind{group, version, kind}
	}
	return Kind{"", apiVersion, kind}
}

// APIVersion returns the group and version as a manifest writes them.
func (k Kind) APIVersion() string {
	if k.Group == "" {
		return k.Version
	}
	return k.Group + "/" + k.Version
}

// String gives the form that Helm and kubeconform use: apps/v1/Deployment.
func (k Kind) String() string { return k.APIVersion() + "/" + k.Kind }

// CanBeCustom reports whether a CRD could define the kind: its group must have a dot.
func (k Kind) CanBeCustom() bool { return strings.Contains(k.Group, ".") }

// Style says what sort of server stands behind a schema.
type Style string

const (
	// BuiltIn kinds come from the pinned Kubernetes version.
	BuiltIn Style = "built-in"
	// Custom kinds come from a CRD, or from a catalog file that is one underneath.
	Custom Style = "crd"
	// Aggregated kinds come from an OpenAPI document other than the pinned one.
	Aggregated Style = "openapi"
	// Generic kinds are known only by a JSON Schema.
	Generic Style = "json-schema"
)

// Traits are what a server knows of a kind besides its fields. Catalog files
// hold them in this form, so the names are fixed.
type Traits struct {
	Kind
	Style         Style `json:"style"`
	ClusterScoped bool  `json:"clusterScoped,omitempty"`
	// StatusSubresource is set when a create or an update ignores the status.
	StatusSubresource bool `json:"statusSubresource,omitempty"`
	// ReplicasPath is the field behind the scale subresource, such as .spec.replicas.
	ReplicasPath string `json:"replicasPath,omitempty"`
	// Deprecation is the warning that the server gives for this version.
	Deprecation string `json:"deprecation,omitempty"`
}

// Schema describes one version of one kind.
type Schema struct {
	Traits
	// Origin names the source, for reports.
	Origin string
	Root   *Node
	// JSONSchema is set for the Generic style. Root then only gives nulls and defaults.
	JSONSchema *generic.Schema
}

// BrokenError says that a kind has a schema, but one that cannot be used.
type BrokenError struct {
	Origin string
	Err    error
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("the schema %s cannot be used: %v", e.Origin, e.Err)
}

func (e *BrokenError) Unwrap() error { return e.Err }

// Unknown returns a schema that takes anything, for checking only the metadata of a kind.
func Unknown(kind Kind) *Schema {
	return &Schema{Kind: kind, Style: Generic, Root: (&document{closes: closesNone}).node(nil, false)}
}
