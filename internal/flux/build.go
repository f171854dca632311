package flux

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// Build does what kustomize-controller does before it applies. env's tree is the artifact.
func Build(r recipe.Recipe, env helm.Env) (kustomize.Output, error) {
	artifact := env.Tree
	file := cmp.Or(kustomize.FileIn(artifact, r.Kustomize.Dir), path.Join(r.Kustomize.Dir, "kustomization.yaml"))
	if resolved, _, err := artifact.Resolve(path.Dir(file)); err == nil {
		env.Tree = artifact.With(repo.Edits{path.Join(resolved, path.Base(file)): {Data: topKustomization(*r.Flux, artifact, file)}})
	}
	output, err := kustomize.Build(*r.Kustomize, env)
	if problem, isProblem := errors.AsType[*manifest.Problem](err); isProblem && r.Flux.IsGenerated && problem.File == file {
		problem.File = ""
		return output, cmp.Or(strayFile(r, artifact), problem)
	} else if err != nil {
		return output, err
	}
	values, err := variablesOf(r.Flux.PostBuild)
	for i := 0; i < len(output.Resources) && err == nil; i++ {
		if output.Resources[i], err = values.substitute(output.Resources[i]); err == nil {
			output.Resources[i], err = withMetadata(output.Resources[i], r.Flux.CommonMetadata)
		}
	}
	return output, err
}

// topKustomization generates the kustomization, or edits the one that is there. The recipe's overrides make the other edits.
func topKustomization(build recipe.Flux, tree *repo.Tree, file string) []byte {
	k := types.Kustomization{Resources: build.Resources}
	if !build.IsGenerated {
		written, _ := tree.ReadFile(file) // it is an input, and so is reported as one
		if k.Unmarshal(written) != nil {
			return written // kustomize says what is wrong with it
		}
	}
	// Flux keeps kustomize from refusing an empty kustomization in two ways, and each has an effect.
	if len(k.Resources) == 0 && build.IsGenerated {
		k.Namespace = "_placeholder"
	} else if len(k.Resources) == 0 {
		k.BuildMetadata = []string{types.OriginAnnotations}
	}
	if len(build.BuildMetadata) > 0 {
		k.BuildMetadata = build.BuildMetadata
	}
	for _, image := range build.Images {
		i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name })
		if i < 0 {
			i, k.Images = len(k.Images), append(k.Images, types.Image{Name: image.Name})
		}
		if k.Images[i].NewName = cmp.Or(image.NewName, k.Images[i].NewName); image.NewTag != "" || image.Digest != "" {
			k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
		}
	}
	text, _ := json.Marshal(k) // it came from JSON or YAML
	return text
}

// strayFile blames the first file of a generated kustomization that kustomize cannot read as resources.
func strayFile(r recipe.Recipe, tree *repo.Tree) *manifest.Problem {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	for _, entry := range r.Flux.Resources {
		name := path.Join(r.Kustomize.Dir, entry)
		text, _ := tree.ReadFile(name) // a folder has none
		for chunk := range manifest.Chunks(manifest.Text(text)) {
			_, err := factory.SliceFromBytes(chunk.Text)
			if documents := chunk.Parse(); err != nil && len(documents) > 0 && documents[0].Broken == nil && len(documents[0].Repeated) == 0 {
				problem := failure("", "Flux applies every YAML file below a path that has no kustomization, and %s holds a document without a kind and a name; list it in .sourceignore if it is no manifest", path.Base(name))
				problem.Place = finding.Place{File: name, Line: documents[0].Node().Line}
				return problem
			}
		}
	}
	return nil
}

// failure is the problem of a render. Its message must quote no value, which may be a Secret's.
func failure(clue, format string, arguments ...any) *manifest.Problem {
	return &manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, Clue: clue, Message: fmt.Sprintf(format, arguments...)}
}

// withMetadata sets labels and annotations at the top of an object, which is JSON.
func withMetadata(text []byte, common recipe.Metadata) ([]byte, error) {
	if len(common.Labels)+len(common.Annotations) == 0 {
		return text, nil
	}
	var object map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, &object); err != nil {
		return nil, err
	}
	setMetadata(object, "labels", common.Labels)
	setMetadata(object, "annotations", common.Annotations)
	return json.Marshal(object)
}

// setMetadata leaves a field of the wrong type for validation to report.
func setMetadata(object map[string]any, field string, pairs map[string]string) {
	metadata := manifest.Get[map[string]any](object, "metadata")
	for key, value := range pairs {
		if metadata != nil && metadata[field] == nil {
			metadata[field] = map[string]any{}
		}
		if present := manifest.Get[map[string]any](metadata, field); present != nil {
			present[key] = value
		}
	}
}
