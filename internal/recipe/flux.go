package recipe

import "encoding/json"

// Flux is what Flux's controllers do before and after a recipe's Kustomize or Helm,
// whose names are then those in the artifact.
type Flux struct {
	Artifact Artifact `json:"artifact,omitzero"`
	// IsGenerated says that the folder has no kustomization, and gets one that lists Resources.
	IsGenerated    bool       `json:"isGenerated,omitempty"`
	Resources      []string   `json:"resources,omitempty"`
	Images         []Image    `json:"images,omitempty"`
	BuildMetadata  []string   `json:"buildMetadata,omitempty"`
	PostBuild      *PostBuild `json:"postBuild,omitempty"`
	Release        Release    `json:"release,omitzero"`
	CommonMetadata Metadata   `json:"commonMetadata,omitzero"`
}

// CopyRoot is the folder in which the copies of an artifact are seen.
const CopyRoot = "@artifact"

// Artifact is the part of the repository that a source hands on.
type Artifact struct {
	// IgnoreFiles maps a folder to the text of its .sourceignore. Ignore is the source's own patterns.
	IgnoreFiles map[string]string `json:"ignoreFiles,omitempty"`
	Ignore      string            `json:"ignore,omitempty"`
	// Copies, if there are any, fill CopyRoot.
	Copies []Copy `json:"copies,omitempty"`
}

// Copy is a copy operation of an ArtifactGenerator, without the aliases.
type Copy struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude,omitempty"`
	Optional bool     `json:"optional,omitempty"`
}

// Image is an entry of a kustomization's images.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// Metadata is set at the top of every object.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PostBuild holds the variables of a build. Later sources win, and Substitute wins over all.
type PostBuild struct {
	From       []Variables       `json:"from,omitempty"`
	Substitute map[string]string `json:"substitute,omitempty"`
	// Always substitutes even without variables, and IsStrict refuses one that is not set.
	Always   bool `json:"always,omitempty"`
	IsStrict bool `json:"isStrict,omitempty"`
}

// Source is a ConfigMap or a Secret that a render takes text from.
type Source struct {
	Kind string `json:"sourceKind"`
	Name string `json:"sourceName"`
	// IsUnknown says that the repository does not show the text.
	IsUnknown bool `json:"isUnknown,omitempty"`
}

// Variables are those of one source. Encrypted names the ones whose values are not known.
type Variables struct {
	Source
	Data      map[string]string `json:"data,omitempty"`
	Encrypted []string          `json:"encrypted,omitempty"`
}

// Release holds the values and post-renderers of a HelmRelease.
type Release struct {
	From          []ValuesFrom    `json:"from,omitempty"`
	Values        json.RawMessage `json:"valuesInline,omitempty"`
	PostRenderers []PostRenderer  `json:"postRenderers,omitempty"`
	// Labels name the HelmRelease, and are set last.
	Labels map[string]string `json:"labels,omitempty"`
	// KeepsHooks says that hooks are not post-rendered.
	KeepsHooks bool `json:"keepsHooks,omitempty"`
	// HasUnknownValues says that the cluster has values which the recipe lacks, or holds only as ${NAME}.
	HasUnknownValues bool `json:"hasUnknownValues,omitempty"`
}

// ValuesFrom is one key of a source: values or, with TargetPath, one value.
type ValuesFrom struct {
	Source
	Key        string `json:"key"`
	Inline     string `json:"inline,omitempty"`
	TargetPath string `json:"targetPath,omitempty"`
	Literal    bool   `json:"literal,omitempty"`
}

// PostRenderer is one run of kustomize over a chart's output.
type PostRenderer struct {
	Patches []Patch `json:"patches,omitempty"`
	Images  []Image `json:"images,omitempty"`
}
