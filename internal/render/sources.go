package render

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/secret"
)

// source is what the inputs of a build say when they are read on their own. The
// renderers would hide a repeated key, and name no line for a syntax error.
type source struct {
	problems []manifest.Problem
	secrets  secret.Values
}

func (r *Renderer) readSources(in inputs.Inputs) source {
	all := source{problems: slices.Clone(in.Broken)}
	for _, literal := range in.Secrets {
		all.secrets = all.secrets.With(literal)
	}
	for _, input := range in.Files {
		input.Entry = ""
		one := r.sources.Get(input, func() source { return readSource(r.Index.Tree, input) })
		all.problems, all.secrets = append(all.problems, one.problems...), append(all.secrets, one.secrets...)
	}
	return all
}

func readSource(tree *repo.Tree, input kustomize.Input) (read source) {
	if input.Role == kustomize.Chart {
		return read
	}
	data, err := tree.ReadFile(input.Name)
	switch {
	case err != nil:
		problem := repo.Problem(input.Name, err)
		problem.Unfinished = repo.IsAbsent(err)
		read.problems = append(read.problems, problem)
	case input.Role == kustomize.SecretData:
		for line := range strings.Lines(string(manifest.Text(data))) {
			read.secrets = read.secrets.With(line[strings.IndexByte(line, '=')+1:])
		}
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
				read.secrets = append(read.secrets, secret.Of(resource)...)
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
	output.Problems, output.Secrets = slices.Concat(s.problems, output.Problems), s.secrets
}
