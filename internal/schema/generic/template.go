// Package generic handles kinds known only by a JSON Schema, with kubeconform's
// templates and its validator.
//
// Schemas are loaded and compiled here first, because kubeconform reads any file
// and fetches any URL that a schema names, and takes a broken schema for a missing one.
package generic

import (
	"slices"
	"strings"

	"github.com/yannh/kubeconform/pkg/registry"
)

const defaultLocation = "https://raw.githubusercontent.com/yannh/kubernetes-json-schema/master"

// unreadable goes before every template. kubeconform expands a template only on
// the way to loading it; no URL parser takes this, so it gives back the name untouched.
const unreadable = "\x00"

// Template is a schema location in kubeconform's syntax.
type Template struct {
	// variants are the strict form and the lax one.
	variants []registry.Registry
	release  string
}

// ParseTemplate checks a location. The Kubernetes version may start with a v.
func ParseTemplate(location, kubernetesVersion string) (*Template, error) {
	if location == "default" {
		location = defaultLocation
	}
	template := &Template{release: strings.TrimPrefix(kubernetesVersion, "v")}
	for _, strict := range []bool{true, false} {
		variant, err := registry.New(unreadable+location, "", strict, false, false)
		if err != nil {
			return nil, err
		}
		template.variants = append(template.variants, variant)
	}
	return template, nil
}

// Expand returns the files or URLs that may hold a kind's schema, the strict one first.
func (t *Template) Expand(apiVersion, kind string) []string {
	var names []string
	for _, variant := range t.variants {
		name, _, _ := variant.DownloadSchema(kind, apiVersion, t.release)
		names = append(names, strings.TrimPrefix(name, unreadable))
	}
	return slices.Compact(names)
}
