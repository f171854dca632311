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
func fromArtifact(output *Output, artifact *inputs.Artifact) *Output {
	for i := range output.Problems {
		output.Problems[i].File = artifact.Original(output.Problems[i].File)
	}
	lists := [][]string{output.Reads, output.ValuesFiles, output.Templates}
	for _, given := range output.Given {
		lists = append(lists, given.Files)
	}
	for _, names := range lists {
		for i := range names {
			names[i] = artifact.Original(names[i])
		}
	}
	items := output.Items()
	for i := range items {
		items[i].Template = artifact.Original(items[i].Template)
	}
	output.documents = Of(items).documents
	return output
}
