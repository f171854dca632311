// Package recipe describes how to render one target. Recipes are plain data:
// they cross to worker processes, and two with the same JSON give the same render.
// File and folder names are relative to the repository's root.
package recipe

import (
	"encoding/json"
	"slices"
	"time"
)

// Recipe holds exactly one of Files, Kustomize, Helm and Jsonnet.
type Recipe struct {
	// Files are plain manifests.
	Files     []string   `json:"files,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Helm      *Helm      `json:"helm,omitempty"`
	Jsonnet   *Jsonnet   `json:"jsonnet,omitempty"`
	// Source, if set, is where the folder and the manifests are. The files that a chart is given are still this repository's.
	Source *Repository `json:"source,omitempty"`
	// ClockShift is added to the time that templates see, to find what depends on it.
	ClockShift time.Duration `json:"clockShift,omitempty"`
	// Flux adds to Kustomize or Helm.
	Flux *Flux `json:"flux,omitempty"`
}

// Repository is another git repository or, with IsSelf, another revision of this one.
type Repository struct {
	URL string `json:"url"`
	// Revision is empty for the default branch.
	Revision string `json:"revision,omitempty"`
	IsSelf   bool   `json:"isSelf,omitempty"`
}

// ReadsElsewhere reports whether any of the files is from another repository or revision.
func (r Recipe) ReadsElsewhere() bool {
	return r.Source != nil || r.Helm != nil && slices.ContainsFunc(r.Helm.Values, func(values Values) bool { return values.Copied != nil })
}

// Key is equal for recipes that give the same render.
func (r Recipe) Key() string {
	key, _ := json.Marshal(r) // recipes hold nothing that could fail
	return string(key)
}

// Tool is "kustomize", "helm", "jsonnet" or "files".
func (r Recipe) Tool() string {
	switch {
	case r.Kustomize != nil:
		return "kustomize"
	case r.Helm != nil:
		return "helm"
	case r.Jsonnet != nil:
		return "jsonnet"
	}
	return "files"
}

// Kustomize builds the kustomization in Dir.
type Kustomize struct {
	Dir       string    `json:"dir"`
	Overrides Overrides `json:"overrides,omitzero"`
	Cluster   Cluster   `json:"cluster,omitzero"`
	// Version is the one that Argo CD is asked to use. The build here is the same for all.
	Version string `json:"version,omitempty"`
	// NoPlugins makes charts and plugins fail the build.
	NoPlugins bool `json:"noPlugins,omitempty"`
}

// Overrides are a tool's edits to a kustomization, with variables expanded.
// They keep the names they have in an Application.
type Overrides struct {
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	// Images use the syntax of `kustomize edit set image`.
	Images                 []string          `json:"images,omitempty"`
	Replicas               []Replica         `json:"replicas,omitempty"`
	CommonLabels           map[string]string `json:"commonLabels,omitempty"`
	ForceCommonLabels      bool              `json:"forceCommonLabels,omitempty"`
	LabelWithoutSelector   bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates  bool              `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations      map[string]string `json:"commonAnnotations,omitempty"`
	ForceCommonAnnotations bool              `json:"forceCommonAnnotations,omitempty"`
	Patches                []Patch           `json:"patches,omitempty"`
	// Components are relative to the kustomization's folder.
	Components []string `json:"components,omitempty"`
}

// Replica sets the replica count of the workload with this name.
type Replica struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// Patch is an entry of a kustomization's patches.
type Patch struct {
	Path    string            `json:"path,omitempty"`
	Patch   string            `json:"patch,omitempty"`
	Target  map[string]string `json:"target,omitempty"`
	Options map[string]bool   `json:"options,omitempty"`
}

// Helm is one `helm template` of the chart in Dir or, if that is empty, of Chart.
type Helm struct {
	Dir       string `json:"dir,omitempty"`
	Chart     Chart  `json:"chart,omitzero"`
	Release   string `json:"release"`
	Namespace string `json:"namespace,omitempty"`
	// AsHelm4 renders as Helm 4 does, and not as Helm 3.
	AsHelm4 bool `json:"asHelm4,omitempty"`
	// VersionMetadata, if set, follows a plus sign in the chart's version.
	VersionMetadata string `json:"versionMetadata,omitempty"`
	// Defaults, if there are any, take the place of the chart's own values.
	Defaults []Values `json:"defaults,omitempty"`
	// Values are merged in order, as with -f.
	Values []Values `json:"values,omitempty"`
	// Parameters are applied after Values.
	Parameters           []Parameter `json:"parameters,omitempty"`
	SkipCRDs             bool        `json:"skipCRDs,omitempty"`
	SkipTests            bool        `json:"skipTests,omitempty"`
	SkipHooks            bool        `json:"skipHooks,omitempty"`
	SkipSchemaValidation bool        `json:"skipSchemaValidation,omitempty"`
	Cluster              Cluster     `json:"cluster,omitzero"`
	// AsArgoCD says that the cluster's version has no patch number, and that only the top chart's dependencies are built.
	AsArgoCD bool `json:"asArgoCD,omitempty"`
}

// Chart names a chart in an http(s):// or oci:// repository. Version may be a range, or empty for the latest.
type Chart struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version,omitempty"`
}

// Values is one layer of values. Exactly one of File, ChartFile, URL, Inline and Copied is set.
type Values struct {
	File string `json:"file,omitempty"`
	// ChartFile is relative to the top of a remote chart.
	ChartFile string `json:"chartFile,omitempty"`
	URL       string `json:"url,omitempty"`
	Inline    string `json:"inline,omitempty"`
	// Copied is the content of a file in another repository or revision.
	Copied []byte `json:"copied,omitempty"`
	// Optional layers may be missing.
	Optional bool `json:"optional,omitempty"`
}

// Parameter is one --set, --set-string (AsString) or --set-file (File).
type Parameter struct {
	Name string `json:"name"`
	// Value is in Helm's --set syntax, so its commas are already escaped.
	Value    string `json:"value,omitempty"`
	AsString bool   `json:"asString,omitempty"`
	File     string `json:"file,omitempty"`
}

// Jsonnet evaluates one file.
type Jsonnet struct {
	File string `json:"file"`
	// Libraries are the folders in which imports are looked for, the last one first.
	Libraries []string `json:"libraries,omitempty"`
	// Variables are the external ones, and Arguments those of a top-level function.
	Variables []JsonnetVariable `json:"variables,omitempty"`
	Arguments []JsonnetVariable `json:"arguments,omitempty"`
}

// JsonnetVariable is a string or, with Code, an expression.
type JsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// Cluster is what a chart may ask of .Capabilities. Empty fields take the run's values.
type Cluster struct {
	KubeVersion string `json:"kubeVersion,omitempty"`
	// APIVersions has group/version and group/version/Kind entries.
	APIVersions []string `json:"apiVersions,omitempty"`
}
