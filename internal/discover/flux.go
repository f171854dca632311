package discover

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/kubevet/kubevet/internal/argocd"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
)

func isFlux(r *manifest.Resource) bool { return strings.HasSuffix(r.Group(), ".toolkit.fluxcd.io") }

func (f *follower) noteFluxSources(items []render.Item) {
	if f.fluxSources == nil {
		f.fluxSources = map[string]string{}
	}
	for _, item := range items {
		if item.Is("source.toolkit.fluxcd.io", "GitRepository") {
			f.fluxSources[item.Name] = manifest.Get[string](item.Object, "spec", "url")
		}
	}
}

func (f *follower) followFlux(holder *Target, link *Link) {
	item := link.Item
	leaveOut := func(field, reason string) {
		link.Problems = append(link.Problems, argocd.Problem{
			Severity: finding.Notice, Rule: finding.NotChecked, Path: manifest.Keys("spec", field),
			Target: item.Kind + " " + item.Name, Message: reason,
		})
	}
	if item.Kind == "HelmRelease" {
		leaveOut("chart", "the charts of Flux HelmReleases are not rendered")
	}
	if item.Kind != "Kustomization" {
		return
	}
	spec := manifest.Get[map[string]any](item.Object, "spec")
	dir := path.Join(".", manifest.Get[string](spec, "path"))
	sourceKind, sourceName := manifest.Get[string](spec, "sourceRef", "kind"), manifest.Get[string](spec, "sourceRef", "name")
	url, isDefined := f.fluxSources[sourceName]
	// flux bootstrap names the source of the repository itself so.
	isOwn := sourceName == "flux-system" || isDefined && f.repository.IsSelf(url)
	switch isHere := f.index.Tree.IsDir(dir); {
	case sourceKind != "GitRepository":
		leaveOut("sourceRef", fmt.Sprintf("its source is of kind %s, which cannot be tied to this repository", sourceKind))
	case isHere && (isOwn || dir != "." && (!isDefined || len(f.options.URLs) == 0)):
		for _, rendering := range f.fluxRecipes(dir) {
			target := &Target{Name: dir, Path: dir, Recipe: rendering}
			if rendering.Kustomize != nil {
				target.Name, target.Path = rendering.Kustomize.Dir, rendering.Kustomize.Dir
			}
			target.Deployer = &Deployer{Holder: holder, Item: item, Field: manifest.Keys("spec", "path"), Name: item.Name, Sync: fluxSync(spec)}
			link.Targets = append(link.Targets, f.intern(target))
		}
	case isOwn && !strings.Contains(dir, "${"):
		link.Problems = append(link.Problems, argocd.Problem{
			Severity: finding.Error, Rule: finding.MissingPath, Path: manifest.Keys("spec", "path"), Dir: dir,
			Message: fmt.Sprintf("the folder %s does not exist", dir),
		})
	default:
		leaveOut("sourceRef", fmt.Sprintf("its source %s seems to be another repository; if it is this one, set repo-url", sourceName))
	}
}

// fluxRecipes follows Flux in taking, from a folder without a kustomization, every manifest and kustomization below.
func (f *follower) fluxRecipes(dir string) []recipe.Recipe {
	if kustomize.FileIn(f.index.Tree, dir) != "" {
		return []recipe.Recipe{kustomizeRecipe(dir)}
	}
	var recipes []recipe.Recipe
	var files []string
	f.index.Tree.Walk(dir, func(name string, kind fs.FileMode) bool {
		if kind.IsDir() && kustomize.FileIn(f.index.Tree, name) != "" {
			recipes = append(recipes, kustomizeRecipe(name))
			return false
		}
		if extension := path.Ext(name); !kind.IsDir() && (extension == ".yaml" || extension == ".yml") {
			files = append(files, name)
		}
		return !strings.HasPrefix(path.Base(name), ".")
	})
	if len(files) > 0 {
		recipes = append(recipes, recipe.Recipe{Files: files})
	}
	return recipes
}

func fluxSync(spec map[string]any) Sync {
	sync := Sync{Namespace: manifest.Get[string](spec, "targetNamespace"), IsPatchedLater: spec["patches"] != nil || spec["components"] != nil}
	if manifest.Get[bool](spec, "force") {
		sync.Options = []string{"Force=true", "Replace=true"} // Argo CD's words for the same thing
	}
	var unapplied []string
	for _, field := range []string{"patches", "components", "images", "postBuild", "namePrefix", "nameSuffix", "commonMetadata", "targetNamespace"} {
		if spec[field] != nil {
			unapplied = append(unapplied, field)
		}
	}
	if len(unapplied) > 0 {
		sync.LeftOut = "it was rendered without the Flux Kustomization's " + strings.Join(unapplied, ", ")
	}
	return sync
}
