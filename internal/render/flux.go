package render

import (
	"github.com/kubevet/kubevet/internal/flux"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/recipe"
)

func renderChart(r recipe.Recipe, env helm.Env) (helm.Output, error) {
	if r.Flux != nil {
		return flux.RenderRelease(r, env)
	}
	return helm.Render(*r.Helm, env)
}

func buildKustomization(r recipe.Recipe, env helm.Env) (kustomize.Output, error) {
	if r.Flux != nil {
		return flux.Build(r, env)
	}
	return kustomize.Build(*r.Kustomize, env)
}

// fromArtifact gives the files that a build in an artifact names their names in the repository.
func fromArtifact(done result, artifact *inputs.Artifact) result {
	if done.Problem != nil {
		done.Problem.File = artifact.Original(done.Problem.File)
	}
	lists := [][]string{done.Trail.Reads, done.Trail.ValuesFiles, done.Trail.Templates}
	for _, given := range done.Trail.Given {
		lists = append(lists, given.Files)
	}
	for _, names := range lists {
		for i := range names {
			names[i] = artifact.Original(names[i])
		}
	}
	for i := range done.Documents {
		done.Documents[i].Template = artifact.Original(done.Documents[i].Template)
	}
	return done
}
