// Package flux works out what Flux's resources deploy, and how Flux applies an object.
package flux

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// GroupSuffix ends the API group of each of Flux's kinds.
const GroupSuffix = ".toolkit.fluxcd.io"

// bootstrapName is what flux bootstrap calls the source of the repository, and its own Kustomization.
const bootstrapName = "flux-system"

// Repository is the checkout, and the sources that it defines.
type Repository struct {
	Tree *repo.Tree
	Self deploy.Repository
	// URLs maps the name of a GitRepository to its URL.
	URLs map[string]string
}

// Learn notes a resource if it is a source.
func (r Repository) Learn(resource *manifest.Resource) {
	if resource.Is("source"+GroupSuffix, "GitRepository") {
		r.URLs[resource.Name] = manifest.Get[string](resource.Object, "spec", "url")
	}
}

// Plan plans a Kustomization or a HelmRelease. Other resources give nothing.
func Plan(object *deploy.Object, repository Repository) deploy.Plan {
	switch {
	case object.Is("helm"+GroupSuffix, "HelmRelease"):
		return problem(finding.Notice, finding.NotChecked, "chart", "the charts of Flux HelmReleases are not rendered")
	case !object.Is("kustomize"+GroupSuffix, "Kustomization"):
		return deploy.Plan{}
	}
	spec := manifest.Get[map[string]any](object.Object, "spec")
	dir := path.Join(".", manifest.Get[string](spec, "path"))
	sourceKind, sourceName := manifest.Get[string](spec, "sourceRef", "kind"), manifest.Get[string](spec, "sourceRef", "name")
	url, isDefined := repository.URLs[sourceName]
	isOwn := sourceName == bootstrapName || isDefined && repository.Self.HasURL(url)
	switch isHere := repository.Tree.IsDir(dir); {
	case sourceKind != "GitRepository":
		return problem(finding.Notice, finding.NotChecked, "sourceRef", "its source is of kind %s, which cannot be tied to this repository", sourceKind)
	case isHere && (isOwn || dir != "." && (!isDefined || len(repository.Self.IDs) == 0)):
		var plan deploy.Plan
		for _, rendering := range recipes(repository.Tree, dir) {
			plan.Deployments = append(plan.Deployments, deployment(object, dir, rendering))
		}
		return plan
	case isOwn && !strings.Contains(dir, "${"):
		if _, _, err := repository.Tree.Resolve(dir); repo.IsAbsent(err) {
			absent := repo.Problem("", err)
			absent.Path, absent.Unfinished = manifest.Keys("spec", "path"), true
			return deploy.Plan{Problems: []manifest.Problem{absent}}
		}
		return problem(finding.Error, finding.MissingPath, "path", "the folder %s does not exist", dir)
	}
	return problem(finding.Notice, finding.NotChecked, "sourceRef", "its source %s seems to be another repository; if it is this one, set repo-url", sourceName)
}

func problem(severity finding.Severity, rule finding.Rule, field, format string, arguments ...any) deploy.Plan {
	return deploy.Plan{Problems: []manifest.Problem{{Severity: severity, Rule: rule, Path: manifest.Keys("spec", field), Message: fmt.Sprintf(format, arguments...)}}}
}

func deployment(object *deploy.Object, dir string, rendering recipe.Recipe) *deploy.Deployment {
	spec := manifest.Get[map[string]any](object.Object, "spec")
	d := &deploy.Deployment{
		Path: dir, Recipe: rendering, Cluster: destination(object, dir), Namespace: manifest.Get[string](spec, "targetNamespace"),
		Policy: deploy.Policy{
			Apply:          deploy.Apply{Method: deploy.ServerSide, Recreates: manifest.Get[bool](spec, "force")},
			IsPatchedLater: spec["patches"] != nil || spec["components"] != nil,
			IsAutomated:    !manifest.Get[bool](spec, "suspend"),
			Prunes:         manifest.Get[bool](spec, "prune"),
			AllowsEmpty:    true,
		},
		Origin: &deploy.Origin{Tool: deploy.Flux, Field: manifest.Keys("spec", "path"), Owner: object.Resource, Name: object.Name},
	}
	if rendering.Kustomize != nil {
		d.Path = rendering.Kustomize.Dir
	}
	var unapplied []string
	for _, field := range []string{"patches", "components", "images", "postBuild", "namePrefix", "nameSuffix", "commonMetadata", "targetNamespace"} {
		if spec[field] != nil {
			unapplied = append(unapplied, field)
		}
	}
	if len(unapplied) > 0 {
		d.LeftOut = "it was rendered without the Flux Kustomization's " + strings.Join(unapplied, ", ")
	}
	return d
}

// destination is the cluster that the Kustomization is in, unless it names another. One that deploys itself sets up a cluster.
func destination(object *deploy.Object, dir string) deploy.Cluster {
	holder := object.Deployment
	kubeConfig := manifest.Get[map[string]any](object.Object, "spec", "kubeConfig")
	switch name := cmp.Or(manifest.Get[string](kubeConfig, "secretRef", "name"), manifest.Get[string](kubeConfig, "configMapRef", "name")); {
	case name != "":
		return deploy.Cluster{Name: object.Destination() + "/" + name}
	case !holder.Cluster.IsKnown() && (object.Name == bootstrapName || repo.Under(holder.Path, dir)):
		return deploy.Cluster{Server: deploy.LocalServer, Bootstrap: dir}
	}
	return holder.Cluster
}

// recipes follows Flux in taking, from a folder without a kustomization, every manifest and kustomization below.
func recipes(tree *repo.Tree, dir string) []recipe.Recipe {
	if kustomize.FileIn(tree, dir) != "" {
		return []recipe.Recipe{{Kustomize: &recipe.Kustomize{Dir: dir}}}
	}
	var all []recipe.Recipe
	var files []string
	tree.Walk(dir, func(name string, kind fs.FileMode) bool {
		if kind.IsDir() && kustomize.FileIn(tree, name) != "" {
			all = append(all, recipe.Recipe{Kustomize: &recipe.Kustomize{Dir: name}})
			return false
		}
		if extension := path.Ext(name); !kind.IsDir() && (extension == ".yaml" || extension == ".yml") {
			files = append(files, name)
		}
		return !strings.HasPrefix(path.Base(name), ".")
	})
	if len(files) > 0 {
		all = append(all, recipe.Recipe{Files: files})
	}
	return all
}

// Apply says how Flux applies one object of a deployment.
func Apply(policy deploy.Policy, r *manifest.Resource) deploy.Apply {
	apply := policy.Apply
	says := func(key, value string) bool {
		key = "kustomize" + GroupSuffix + "/" + key
		return strings.EqualFold(r.Annotation(key), value) || strings.EqualFold(manifest.Get[string](r.Object, "metadata", "labels", key), value)
	}
	apply.Recreates = apply.Recreates || says("force", "enabled") || says("ssa", "IfNotPresent")
	apply.IsKept = says("prune", "disabled") || says("reconcile", "disabled") || says("ssa", "ignore")
	return apply
}
