package trace_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
	"github.com/kubevet/kubevet/internal/trace"
)

const (
	base = `apiVersion: v1
kind: Service
metadata:
  name: web
  labels: &labels {app: web}
spec:
  selector: *labels
  ports:
    - {name: http, port: 80}
`
	overlay = `namePrefix: prod-
resources: [base.yaml]
patches:
  - {path: patch.yaml, target: {kind: Service}}
  - target: {kind: Service}
    patch: |
      - {op: add, path: /metadata/labels/a~1b, value: c}
`
	mergePatch = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n    - {name: admin, port: 81}\n"
	jsonPatch  = "- op: replace\n  path: /spec/ports/0/port\n  value: 81\n"
)

// build renders in this process, which a test can afford.
func build(tree *repo.Tree, target recipe.Recipe) (output *render.Output) {
	output = &render.Output{Failed: true, Problems: []manifest.Problem{{}}}
	defer func() { _ = recover() }() // as a worker does
	built, err := kustomize.Build(*target.Kustomize, helm.Env{Tree: tree, Download: func(remote.Ref) (remote.Local, error) { return remote.Local{}, remote.ErrUnsupported }})
	if problem, failed := errors.AsType[*manifest.Problem](err); failed {
		output.Problems[0] = *problem
		return output
	}
	var items []manifest.Item
	for _, text := range built.Resources {
		var object map[string]any
		_ = yaml.Unmarshal(text, &object)
		items = append(items, manifest.Item{Resource: manifest.NewResource(object)})
	}
	return render.Of(items)
}

// open returns a tracer for a kustomization that exists only in memory.
func open(root string, files map[string]string) (*trace.Tracer, *deploy.Deployment, *render.Output) {
	edits := repo.Edits{}
	for name, text := range files {
		edits[name] = repo.Edit{Data: []byte(text)}
	}
	index := inputs.NewIndex(repo.Open(root).With(edits), []string{"."}, nil)
	target := &deploy.Deployment{Name: ".", Path: ".", Recipe: recipe.Recipe{Kustomize: &recipe.Kustomize{Dir: "."}}}
	output := build(index.Tree, target.Recipe)
	return trace.New(index, nil, func(*deploy.Deployment) *render.Output { return output },
		func(_ *deploy.Deployment, variant recipe.Recipe, edits repo.Edits) *render.Output {
			return build(index.Tree.With(edits), variant)
		}), target, output
}

// questionsOn asks for the value and the key of every field below a path, and for an absent field of every map.
func questionsOn(item manifest.Item, path manifest.Path, value any) []trace.Question {
	questions := []trace.Question{{Item: item, Path: path}, {Item: item, Path: path, AtKey: true}}
	switch value := value.(type) {
	case map[string]any:
		questions = append(questions, trace.Question{Item: item, Path: path.Key("absent")})
		for key, child := range value {
			questions = append(questions, questionsOn(item, path.Key(key), child)...)
		}
	case []any:
		for i, child := range value {
			questions = append(questions, questionsOn(item, path.Index(i), child)...)
		}
	}
	return questions
}

// FuzzTrace holds that every answer is a line of one of the target's files.
func FuzzTrace(f *testing.F) {
	f.Add(overlay, base, mergePatch)
	f.Add(overlay, strings.ReplaceAll(base, "\n", "\r\n"), jsonPatch)
	f.Add(overlay+"configMapGenerator: [{name: env, literals: [A=b]}]\n", base, "- {op: remove, path: /spec/absent}\n")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, overlay, base, patch string) {
		files := map[string]string{"kustomization.yaml": overlay, "base.yaml": base, "patch.yaml": patch}
		for _, text := range files {
			for _, document := range manifest.Parse([]byte(text)) {
				if document.Broken != nil || strings.Count(text, "*") > 1 {
					return // the pipeline builds nothing broken, and only a worker survives an endless alias
				}
			}
		}
		tracer, target, output := open(root, files)
		var answers []trace.Answer
		for _, problem := range output.Problems {
			answers = append(answers, tracer.Problem(target, problem))
		}
		for _, item := range output.Items() {
			answers = append(answers, tracer.Fields(target, questionsOn(item, nil, item.Object))...)
		}
		for _, answer := range answers {
			text, isInput := files[answer.File]
			if lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r"); !isInput || answer.Line < 1 || answer.Line > lines {
				t.Errorf("%+v is no line of the target", answer)
			}
		}
	})
}

// BenchmarkFields traces one patched field in each of 300 resources.
func BenchmarkFields(b *testing.B) {
	files := map[string]string{"kustomization.yaml": overlay, "patch.yaml": jsonPatch}
	for n := range 300 {
		files["base.yaml"] += "---\n" + strings.NewReplacer("web", fmt.Sprint("web-", n), "80", "81").Replace(base)
	}
	tracer, target, output := open(b.TempDir(), files)
	var questions []trace.Question
	for _, item := range output.Items() {
		questions = append(questions, trace.Question{Item: item, Path: manifest.Keys("spec", "ports").Index(0).Key("port")})
	}
	for b.Loop() {
		if answer := tracer.Fields(target, questions)[0]; answer.File != "patch.yaml" || answer.Line != 3 {
			b.Fatalf("blamed %+v", answer)
		}
	}
}
