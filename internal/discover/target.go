// Package discover decides what a repository really deploys.
//
// It starts from what nothing else includes: kustomizations, charts and loose
// manifests. It renders those that may hold an Argo CD Application or a Flux
// Kustomization and follows these, until nothing new appears. A folder that
// one of them deploys is then checked only as it is deployed.
package discover

import (
	"encoding/json"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
)

// Target is one thing to render and check.
type Target struct {
	// Name is unique in a run, and the same from one commit to the next.
	Name string
	// Why says how it was picked.
	Why    string
	Recipe recipe.Recipe
	// Path is its folder or, for a loose manifest, its file. A remote chart has none.
	Path   string
	Inputs Inputs
	// Deployer is nil when no Application or Flux Kustomization names the target.
	Deployer *Deployer
	// IsFragment marks what nothing uses, whose faults are only warnings.
	IsFragment bool
	// MayBeTemplate marks a loose file that need not parse, since it holds template actions.
	MayBeTemplate bool
	// Links holds the target's own Applications, ApplicationSets and Flux resources.
	Links []Link
	// shapedBy lists files that went into the recipe, and so are no manifests.
	shapedBy []string
}

// Deployer is the resource that deploys a target, and how it does so.
type Deployer struct {
	// Holder is the target in which the resource stands.
	Holder *Target
	Item   render.Item
	// Field is the part of the resource that names the target.
	Field manifest.Path
	// Name is the Application's, which for an ApplicationSet is not the resource's.
	Name string
	Sync
}

// Sync is what, besides its recipe, decides the verdict on a target.
type Sync struct {
	Namespace string
	Options   []string
	// IsLiteral says that nothing will substitute or decrypt values.
	IsLiteral bool
	// LeftOut says what the deployer does to the render that is not done here.
	LeftOut string
	// IsPatchedLater says that this may add required fields.
	IsPatchedLater bool
}

// Link is a resource that deploys others, and what came of following it.
type Link struct {
	Item      render.Item
	Targets   []*Target
	Generated []*manifest.Resource
	Problems  []argocd.Problem
}

// IsBuilt reports whether kustomize or Helm makes the target's resources.
func (t *Target) IsBuilt() bool { return t.Recipe.Kustomize != nil || t.Recipe.Helm != nil }

// IsLoose reports whether the target is a file that stands alone.
func (t *Target) IsLoose() bool { return !t.IsBuilt() && t.Deployer == nil }

// Sync returns the deployer's settings, or the zero Sync without one.
func (t *Target) Sync() Sync {
	if t.Deployer == nil {
		return Sync{}
	}
	return t.Deployer.Sync
}

// Kind is "kustomize", "helm" or "files".
func (t *Target) Kind() string {
	switch {
	case t.Recipe.Kustomize != nil:
		return "kustomize"
	case t.Recipe.Helm != nil:
		return "helm"
	}
	return "files"
}

// RecipeKey is equal for targets that render alike from the same files.
func (t *Target) RecipeKey() string {
	if t.IsLoose() {
		return t.Path
	}
	key, _ := json.Marshal(t.Recipe) // recipes hold nothing that could fail
	return string(key)
}

// Key is equal for targets that also get the same verdict.
func (t *Target) Key() string {
	if t.Deployer == nil {
		return t.RecipeKey()
	}
	sync, _ := json.Marshal(t.Deployer.Sync)
	return strings.Join([]string{t.RecipeKey(), string(sync)}, "\n")
}
