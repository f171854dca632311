package flux

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// PatchesOthers reports whether a Kustomization has patches for the Kustomizations that it deploys.
func PatchesOthers(r *manifest.Resource) bool {
	return IsKustomization(r) && strings.Contains(fmt.Sprint(manifest.Get[any](r.Object, "spec", "patches")), "Kustomization")
}

// mayLackPatches reports whether a parent that could not be built may give the Kustomization its variables and decryption.
func (p *planner) mayLackPatches() bool {
	return p.HasUnappliedPatches && p.object.Deployment.Origin == nil && !p.cluster.IsKnown() && !PatchesOthers(p.object.Resource)
}

func (p *planner) planKustomization() {
	source, dir, isFound := p.localFolder(sourceReference(p.spec["sourceRef"], p.object.Destination()), p.text("path"), specField("path"), specField("sourceRef"))
	if !isFound {
		return
	}
	artifact := p.Index.Artifact(source.Artifact)
	overrides := recipe.Overrides{Namespace: p.text("targetNamespace"), NamePrefix: p.text("namePrefix"), NameSuffix: p.text("nameSuffix"),
		Patches: patchesIn(p.spec), Components: p.components(artifact.Tree, dir, source)}
	build := &recipe.Flux{Artifact: source.Artifact, IsGenerated: kustomize.FileIn(artifact.Tree, dir) == "",
		Images: decode[[]recipe.Image](p.spec["images"]), BuildMetadata: decode[[]string](p.spec["buildMetadata"]), PostBuild: p.postBuild()}
	if build.IsGenerated {
		build.Resources = manifestsBelow(artifact.Index, dir)
	}
	d := &deploy.Deployment{
		Path: artifact.Original(dir), Namespace: overrides.Namespace,
		Recipe: recipe.Recipe{Kustomize: &recipe.Kustomize{Dir: dir, Overrides: overrides, NoPlugins: true}, Flux: build},
		Policy: deploy.Policy{
			Apply:    deploy.Apply{Method: deploy.ServerSide, Recreates: p.flag("force")},
			Prunes:   p.flag("prune"),
			Decrypts: p.spec["decryption"] != nil || p.mayLackPatches(),
			HasUnknownVariables: p.holdsVariables(p.spec) || build.PostBuild != nil &&
				slices.ContainsFunc(build.PostBuild.From, func(from recipe.Variables) bool { return from.IsUnknown || len(from.Encrypted) > 0 }),
		},
	}
	for _, included := range source.included {
		if slices.ContainsFunc(p.Index.Of(d).MayRead, func(name string) bool { return repo.Under(name, included) }) {
			p.notChecked(specField("path"), "it uses %s, which comes from a repository that its source includes", included)
		} else if build.IsGenerated && repo.Under(included, dir) {
			d.LeftOut = included + " comes from a repository that its source includes"
		}
	}
	if len(p.result.Problems) == 0 {
		p.add(d, specField("path"))
	}
}

// components returns the components that are to be built.
func (p *planner) components(tree *repo.Tree, dir string, source localSource) (kept []string) {
	for i, component := range decode[[]string](p.spec["components"]) {
		at, name := specField("components").Index(i), path.Join(dir, component)
		_, _, err := tree.Resolve(name)
		switch {
		case remote.IsRemote(component) || path.IsAbs(component):
			p.refuse(finding.BuildFailed, at, "Flux takes only local components, by a path relative to the Kustomization's")
		case kustomize.FileIn(tree, name) != "" || repo.IsAbsent(err):
			kept = append(kept, component)
		case p.holdsVariables(component) || slices.ContainsFunc(source.included, func(included string) bool { return repo.Under(name, included) }):
			p.notChecked(at, "the component %s is not known from this repository alone", component)
		case err == nil:
			p.refuse(finding.MissingPath, at, "the component %s has no kustomization.yaml", name)
		case !p.flag("ignoreMissingComponents"):
			p.refuse(finding.MissingPath, at, "the component %s does not exist", name)
		}
	}
	return kept
}

func (p *planner) postBuild() *recipe.PostBuild {
	if p.spec["postBuild"] == nil && !p.mayLackPatches() {
		return nil
	}
	build := &recipe.PostBuild{Substitute: p.texts("postBuild", "substitute"), Always: p.text("postBuild", "substituteStrategy") == "Always", IsStrict: p.isAtLeast(9)}
	for _, entry := range manifest.Get[[]any](p.spec, "postBuild", "substituteFrom") {
		read := p.readData(entry)
		build.From = append(build.From, recipe.Variables{Source: read.Source, Data: read.values, Encrypted: read.encrypted})
	}
	if p.mayLackPatches() {
		build.From = append(build.From, recipe.Variables{IsUnknown: true})
	}
	return build
}

// manifestsBelow lists the entries of the kustomization that Flux generates: each YAML file, or instead the topmost folder above it that has a kustomization.
func manifestsBelow(index *inputs.Index, dir string) (entries []string) {
	dir, _, _ = index.Tree.Resolve(dir) // it is known to exist
	prefix := strings.TrimPrefix(dir+"/", "./")
	from, _ := slices.BinarySearch(index.Files(), prefix)
	to, _ := slices.BinarySearch(index.Files(), prefix+"\xff")
	for _, name := range index.Files()[from:to] {
		if extension := path.Ext(name); extension != ".yaml" && extension != ".yml" && !kustomize.IsFile(name) {
			continue
		}
		entry := name
		for above := path.Dir(name); above != dir; above = path.Dir(above) {
			if kustomize.FileIn(index.Tree, above) != "" {
				entry = above
			}
		}
		entries = append(entries, "./"+strings.TrimPrefix(entry, prefix))
	}
	slices.SortFunc(entries, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	return slices.Compact(entries)
}
