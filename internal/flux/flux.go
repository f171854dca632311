// Package flux works out what Flux's resources deploy, and does to a render what Flux's controllers do.
//
// Plan turns a Kustomization or a HelmRelease into a recipe, which holds all that was looked up for
// it. Build and RenderRelease carry a recipe out, and belong in a worker process. Resources may be
// malformed: what has the wrong shape is passed over here and left for validation to report.
package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// GroupSuffix ends the API group of each of Flux's kinds but ArtifactGenerator.
const GroupSuffix = ".toolkit.fluxcd.io"

const (
	kustomizeGroup = "kustomize" + GroupSuffix
	helmGroup      = "helm" + GroupSuffix
	sourceGroup    = "source" + GroupSuffix
	generatorGroup = "source.extensions.fluxcd.io"
	// bootstrapName is what flux bootstrap calls the source of the repository, and its own Kustomization.
	bootstrapName = "flux-system"
)

// Repository is the checkout, and what has been rendered of it.
type Repository struct {
	Index *inputs.Index
	Self  deploy.Repository
	// Version is the pinned release of Flux.
	Version string
	// HasUnappliedPatches says that a Kustomization which patches others could not be built.
	HasUnappliedPatches bool
	// Find returns the objects of any cluster that go by a name, as Names gives them.
	Find func(ref Reference) []*deploy.Object
	// Open gives the files of another repository or revision. Without it these are not checked.
	Open func(recipe.Repository) (*inputs.Index, error)
}

// IsKustomization reports whether a resource is Flux's Kustomization.
func IsKustomization(r *manifest.Resource) bool { return r.Is(kustomizeGroup, "Kustomization") }

// IsRelease reports whether a resource is a HelmRelease.
func IsRelease(r *manifest.Resource) bool { return r.Is(helmGroup, "HelmRelease") }

// Deploys reports whether a resource is a Kustomization or a HelmRelease.
func Deploys(r *manifest.Resource) bool { return IsKustomization(r) || IsRelease(r) }

// planner gathers one plan.
type planner struct {
	Repository
	object *deploy.Object
	spec   map[string]any
	// cluster is where the object is, and so where its references lead.
	cluster deploy.Cluster
	// used holds the ConfigMaps and Secrets that went into the recipe.
	used   []*deploy.Object
	result deploy.Plan
	// from and pin are set once Index is that of another repository or revision.
	from *recipe.Repository
	pin  *deploy.Pin
}

// Plan plans a Kustomization or a HelmRelease.
func Plan(object *deploy.Object, repository Repository) deploy.Plan {
	p := &planner{Repository: repository, object: object, spec: manifest.Get[map[string]any](object.Object, "spec")}
	if p.cluster = p.home(); IsKustomization(object.Resource) {
		p.planKustomization()
	} else if !object.Deployment.IsFragment {
		p.planRelease()
	}
	return p.result
}

// home is the cluster that the object is in. A Kustomization that deploys itself
// sets one up, and so does the folder into which flux bootstrap has written.
func (p *planner) home() deploy.Cluster {
	holder, dir := p.object.Deployment, path.Join(".", p.text("path"))
	switch {
	case holder.Cluster.IsKnown() || holder.IsFragment:
		return holder.Cluster
	case IsKustomization(p.object.Resource) && p.text("sourceRef", "kind") == "GitRepository" && p.spec["kubeConfig"] == nil &&
		(p.object.Name == bootstrapName || repo.Under(holder.Path, dir) && (dir != "." || p.text("sourceRef", "name") == bootstrapName)):
		return deploy.Cluster{Server: deploy.LocalServer, Bootstrap: dir}
	}
	for dir = holder.Path; holder.Origin == nil && dir != "."; dir = path.Dir(dir) {
		if p.Index.Tree.IsFile(path.Join(dir, bootstrapName, "gotk-sync.yaml")) {
			return deploy.Cluster{Server: deploy.LocalServer, Bootstrap: dir}
		}
	}
	return holder.Cluster
}

// add completes a deployment with what both kinds have in common, and plans it.
func (p *planner) add(d *deploy.Deployment, field manifest.Path) {
	d.Cluster = p.cluster
	if name := cmp.Or(p.text("kubeConfig", "secretRef", "name"), p.text("kubeConfig", "configMapRef", "name")); name != "" {
		d.Cluster = deploy.Cluster{Name: p.object.Destination() + "/" + name}
	}
	d.Recipe.Flux.CommonMetadata = recipe.Metadata{Labels: p.texts("commonMetadata", "labels"), Annotations: p.texts("commonMetadata", "annotations")}
	d.Policy.IsLiteral, d.Policy.IsAutomated, d.Policy.AllowsEmpty = true, !p.flag("suspend"), true
	d.Origin = &deploy.Origin{Tool: deploy.Flux, Field: field, Owner: p.object.Resource, Name: p.object.Name, Sources: p.used, Pin: p.pin}
	d.Recipe.Source = p.from
	p.result.Deployments = append(p.result.Deployments, d)
}

// isAtLeast reports whether the pinned release is Flux 2.minor or later.
func (p *planner) isAtLeast(minor uint) bool {
	pinned, err := version.ParseGeneric(p.Version)
	return err != nil || pinned.AtLeast(version.MajorMinor(2, minor))
}

func (p *planner) notChecked(at manifest.Path, format string, arguments ...any) {
	p.result.Problems = append(p.result.Problems, manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, Path: at, Message: fmt.Sprintf(format, arguments...)})
}

func (p *planner) refuse(rule finding.Rule, at manifest.Path, format string, arguments ...any) {
	p.result.Problems = append(p.result.Problems, manifest.Problem{Severity: finding.Error, Rule: rule, Path: at, Message: fmt.Sprintf(format, arguments...)})
}

func specField(keys ...string) manifest.Path { return manifest.Keys("spec").Key(keys...) }

func (p *planner) text(keys ...string) string { return manifest.Get[string](p.spec, keys...) }
func (p *planner) flag(keys ...string) bool   { return manifest.Get[bool](p.spec, keys...) }

func (p *planner) texts(keys ...string) map[string]string {
	texts := map[string]string{}
	for key, value := range manifest.Get[map[string]any](p.spec, keys...) {
		texts[key] = fmt.Sprint(cmp.Or[any](value, ""))
	}
	return texts
}

// decode converts as much of a value as has the right shape.
func decode[T any](value any) (decoded T) {
	text, _ := json.Marshal(value)     // it came from JSON or YAML
	_ = json.Unmarshal(text, &decoded) // validation reports a wrong shape
	return decoded
}

// patchesIn keeps the fields of a patch that Flux has.
func patchesIn(holder any) (patches []recipe.Patch) {
	for _, patch := range decode[[]recipe.Patch](manifest.Get[any](holder, "patches")) {
		patches = append(patches, recipe.Patch{Patch: patch.Patch, Target: patch.Target})
	}
	return patches
}
