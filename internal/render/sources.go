package render

import (
	"path"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// source is what the inputs of a build say when they are read on their own. The
// renderers would hide a repeated key, and name no line for a syntax error.
type source struct {
	problems []manifest.Problem
	// unnamed holds the documents without a kind or a name. They count only if kustomize refuses their file.
	unnamed []manifest.Problem
}

func (r *Renderer) readSources(build recipe.Recipe, in inputs.Inputs) source {
	all := source{problems: slices.Clone(in.Broken)}
	if build.Helm != nil {
		all.problems = append(all.problems, helm.CheckInline(*build.Helm)...)
	}
	for _, input := range in.Files {
		input.Entry = ""
		one := r.sources.Get(input, func() source { return r.readSource(input) })
		all.problems, all.unnamed = append(all.problems, one.problems...), append(all.unnamed, one.unnamed...)
	}
	return all
}

// readSource also teaches the gate, as a build that fails gives no Secrets to learn from.
func (r *Renderer) readSource(input kustomize.Input) (read source) {
	if input.Role == kustomize.Chart {
		for _, name := range []string{"Chart.yaml", "requirements.yaml"} { // for the URLs of dependencies
			for _, document := range manifest.Parse(r.Index.Text(path.Join(input.Name, name))) {
				r.Secrets.LearnSettings(document)
			}
		}
		return read
	}
	data, err := r.Index.Tree.ReadFile(input.Name)
	switch {
	case err != nil:
		problem := repo.Problem(input.Name, err)
		problem.Unfinished = repo.IsAbsent(err)
		read.problems = append(read.problems, problem)
	case input.Role == kustomize.SecretData && input.IsEnv:
		r.Secrets.LearnEnv(manifest.Text(data))
	case input.Role == kustomize.SecretData:
		r.Secrets.LearnFile(input.Name, manifest.Text(data))
	case manifest.IsLFSPointer(data):
		problem := lfsPointer(input.Name)
		problem.Unfinished = input.Role.IsYAML()
		read.problems = append(read.problems, problem)
	case input.Role.IsYAML():
		for _, document := range manifest.Parse(data) {
			if document.Broken != nil {
				read.problems = append(read.problems, document.Broken.In(input.Name))
			}
			for _, problem := range repeatedKeys(input.Name, document) {
				if input.Role == kustomize.Manifests && kustomize.MergesRepeated(document, problem.Path) {
					problem.Severity, problem.Message = finding.Warning, `key "annotations" is repeated; kustomize merges the two, but other tools keep only the last`
				}
				read.problems = append(read.problems, problem)
			}
			for _, resource := range document.Resources() {
				r.Secrets.Learn(resource)
				if input.Role == kustomize.Manifests || input.Role == kustomize.Patch {
					if problem, isUnnamed := kustomize.Unnamed(resource); isUnnamed {
						read.unnamed = append(read.unnamed, problem.In(input.Name))
					}
				}
			}
			if input.Role != kustomize.Manifests {
				r.Secrets.LearnSettings(document)
			}
		}
	}
	return read
}

// stopsBuild reports whether the build is sure to fail, or could bring the renderer down.
func (s source) stopsBuild() bool {
	return slices.ContainsFunc(s.problems, func(problem manifest.Problem) bool {
		return problem.Unfinished || problem.Severity == finding.Error && problem.Rule != finding.DuplicateKey
	})
}

func (s source) addTo(output *Output) {
	isRepeat := func(problem manifest.Problem) bool {
		return problem.Rule == finding.DuplicateKey && problem.Severity == finding.Error
	}
	if slices.ContainsFunc(s.problems, isRepeat) {
		output.Problems = slices.DeleteFunc(output.Problems, kustomize.RefusesRepeatedKey)
	}
	problems := slices.Clone(s.problems)
	for _, problem := range output.Problems {
		if causes := slices.DeleteFunc(slices.Clone(s.unnamed), func(one manifest.Problem) bool { return !kustomize.RefusesUnnamed(problem, one.File) }); len(causes) > 0 {
			problems = append(problems, causes...)
		} else {
			problems = append(problems, problem)
		}
	}
	output.Problems = problems
}
