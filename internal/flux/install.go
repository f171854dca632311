package flux

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// RenderRelease gives what helm-controller would install. env's tree is the artifact.
func RenderRelease(r recipe.Recipe, env helm.Env) (helm.Output, error) {
	var err error
	if env.Values, err = mergedValues(r.Flux.Release); err != nil {
		return helm.Output{}, err
	}
	output, err := helm.Render(*r.Helm, env)
	if r.Flux.Release.HasUnknownValues && mayRestOnUnknown(err, r.Flux.Release) {
		lenient := *r.Helm
		lenient.SkipSchemaValidation = true
		if output, err = helm.Render(lenient, env); err == nil {
			output.Partial = "its values were not checked against the chart's schema, as some of them are not known"
		} else if mayRestOnUnknown(err, r.Flux.Release) {
			err = &manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, Message: "some of its values are not known, and the chart does not render without them: " + err.Error()}
		}
	}
	if err != nil {
		return output, err
	}
	output.Documents, err = postRender(output.Documents, *r.Flux, env)
	return output, err
}

// mayRestOnUnknown reports whether a render's failure could be due to a value that is not known.
// It is not if it is about a plain inline value, which nothing overrides.
func mayRestOnUnknown(err error, release recipe.Release) bool {
	problem, isProblem := errors.AsType[*manifest.Problem](err)
	if !isProblem || problem.Rule != finding.BuildFailed {
		return false
	}
	value, steps := problem.Path.Follow(decode[map[string]any](release.Values))
	_, isMap := value.(map[string]any)
	return steps == 0 || steps < len(problem.Path) || isMap || strings.Contains(fmt.Sprint(value), "${") || strings.Contains(fmt.Sprint(value), "ENC[")
}

// sourceAnnotation is the one by which Helm 4 follows a document through post-rendering.
const sourceAnnotation = "postrenderer.helm.sh/postrender-filename"

// postRender runs a release's post-renderers, and then sets its common metadata and Flux's labels.
func postRender(documents []helm.Document, build recipe.Flux, env helm.Env) ([]helm.Document, error) {
	var done []helm.Document
	var objects []map[string]any
	templates, isWhole := map[string]string{}, true
	for _, document := range documents {
		if document.IsCRD {
			done = append(done, onlyCRDs(document)...)
			continue
		}
		resources, isValid := readDocument(document.Text)
		// A fault in the text is reported, at its line, by whoever reads the text.
		if !isValid || build.Release.KeepsHooks && slices.ContainsFunc(resources, func(r *manifest.Resource) bool { return r.Annotation(hookAnnotation) != "" }) {
			done, isWhole = append(done, document), isWhole && isValid
			continue
		}
		templates[document.Source] = document.Template
		for _, r := range resources {
			setMetadata(r.Object, "annotations", map[string]string{sourceAnnotation: document.Source})
			objects = append(objects, r.Object)
		}
	}
	for i := 0; i < len(build.Release.PostRenderers) && isWhole; i++ {
		var err error
		if objects, err = runKustomize(objects, build.Release.PostRenderers[i], env); err != nil {
			return nil, err
		}
	}
	for _, object := range objects {
		annotations := manifest.Get[map[string]any](object, "metadata", "annotations")
		source := manifest.Get[string](annotations, sourceAnnotation)
		if delete(annotations, sourceAnnotation); annotations != nil && len(annotations) == 0 {
			delete(manifest.Get[map[string]any](object, "metadata"), "annotations")
		}
		setMetadata(object, "labels", build.CommonMetadata.Labels)
		setMetadata(object, "annotations", build.CommonMetadata.Annotations)
		setMetadata(object, "labels", build.Release.Labels)
		text, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		done = append(done, helm.Document{Template: templates[source], Source: source, Text: text})
	}
	return done, nil
}

// readDocument returns a document's resources, and whether it parses and repeats no key.
func readDocument(text []byte) (resources []*manifest.Resource, isValid bool) {
	for _, parsed := range manifest.Parse(text) {
		if parsed.Broken != nil || len(parsed.Repeated) > 0 {
			return nil, false
		}
		resources = append(resources, parsed.Resources()...)
	}
	return resources, true
}

var topKind = regexp.MustCompile(`(?m)^kind: *["']?(\w+)`)

// onlyCRDs drops the other kinds from a file of crds/, as helm-controller does. The file may be too large to parse twice.
func onlyCRDs(file helm.Document) (kept []helm.Document) {
	for chunk := range manifest.Chunks(file.Text) {
		if kind := topKind.FindSubmatch(chunk.Text); kind == nil || bytes.HasPrefix(kind[1], []byte("CustomResourceDefinition")) || string(kind[1]) == "List" {
			kept = append(kept, helm.Document{Template: file.Template, Source: file.Source, Text: chunk.Text, IsCRD: true})
		}
	}
	return kept
}

func runKustomize(objects []map[string]any, edits recipe.PostRenderer, env helm.Env) ([]map[string]any, error) {
	const dir = "@post-renderer"
	var stream []byte
	for _, object := range objects {
		text, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		stream = fmt.Appendf(stream, "---\n%s\n", text)
	}
	settings, _ := json.Marshal(map[string]any{"resources": []string{"chart.yaml"}, "images": edits.Images, "patches": edits.Patches}) // it is plain data
	env.Tree = env.Tree.With(repo.Edits{dir + "/kustomization.yaml": {Data: settings}, dir + "/chart.yaml": {Data: stream}})
	output, err := kustomize.Build(recipe.Kustomize{Dir: dir, NoPlugins: true}, env)
	if problem, isProblem := errors.AsType[*manifest.Problem](err); isProblem {
		problem.File, problem.Message = "", "a post-renderer fails: "+problem.Message
	}
	objects = make([]map[string]any, len(output.Resources))
	for i := 0; i < len(objects) && err == nil; i++ {
		err = kjson.UnmarshalCaseSensitivePreserveInts(output.Resources[i], &objects[i])
	}
	return objects, err
}
