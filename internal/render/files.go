package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// plainFile is a file of manifests. A strict one is deployed as it stands, so all that is in it must be a manifest.
type plainFile struct {
	name     string
	isStrict bool
	// isArgoCD says that Argo CD reads it, which also refuses an empty map and takes only JSON in a .json file.
	isArgoCD bool
}

func deployedFile(name string, d *deploy.Deployment) plainFile {
	isStrict := d.Origin != nil && d.Policy.IsLiteral
	return plainFile{name, isStrict, isStrict && d.Origin.Tool == deploy.ArgoCD}
}

func (f plainFile) read(index *inputs.Index) []*document {
	if f.name == inputs.StdinName && index.Stdin != nil {
		text := index.Text(f.name)
		return f.documents(text, slices.Collect(manifest.Chunks(text))) // a stream may hold any number
	}
	only := func(problem manifest.Problem) []*document {
		return []*document{ready(Batch{Problems: []manifest.Problem{problem}})}
	}
	data, err := index.Tree.ReadFile(f.name)
	text := manifest.Text(data)
	switch {
	case manifest.IsLFSPointer(text) && (f.isStrict || path.Ext(f.name) != ".json"):
		return only(lfsPointer(f.name))
	case (err == nil || errors.Is(err, repo.ErrTooLarge)) && !f.isStrict && !mayHoldManifest(text):
		return nil
	case err != nil:
		return only(repo.Problem(f.name, err))
	case f.isArgoCD && path.Ext(f.name) == ".json":
		if line, isOne := isOneJSONResource(text); !isOne {
			return only(manifest.Problem{Severity: finding.Error, Rule: finding.BuildFailed, File: f.name, Line: line,
				Message: f.name + " is not exactly one manifest in JSON, so Argo CD cannot render its folder; fix it, move it, or name it in directory.exclude"})
		}
	}
	chunks, problem := manifest.Split(text)
	if problem != nil {
		return only(problem.In(f.name))
	}
	return f.documents(text, chunks)
}

func (f plainFile) documents(text []byte, chunks []manifest.Chunk) []*document {
	holdsManifests := sync.OnceValue(func() bool { return f.isStrict || manifestLine.Match(text) })
	mayBeTemplate := sync.OnceValue(func() bool { return !f.isStrict && f.name != inputs.StdinName && templateAction.Match(text) })
	documents := make([]*document, len(chunks))
	for i, chunk := range chunks {
		documents[i] = &document{text: chunk.Text, parse: func() (batch Batch) {
			for _, parsed := range chunk.Parse() {
				if parsed.Broken == nil {
					f.add(&batch, parsed, holdsManifests)
				} else if problem := parsed.Broken.In(f.name); holdsManifests() {
					if problem.Rule == finding.Syntax && mayBeTemplate() {
						problem.Severity = finding.Warning
					}
					batch.Problems = append(batch.Problems, problem)
				}
			}
			return batch
		}}
	}
	return documents
}

func (f plainFile) add(batch *Batch, parsed manifest.Document, holdsManifests func() bool) {
	before, resources := len(batch.Items), parsed.Resources()
	for _, resource := range resources {
		if isManifest(resource) && (f.isStrict || !configuresTool(resource)) {
			batch.Items = append(batch.Items, manifest.Item{Resource: resource, File: f.name})
		}
	}
	object, isMap := parsed.Value.(map[string]any)
	switch {
	case f.isArgoCD && strings.HasPrefix(manifest.Get[string](object, "apiVersion"), "kustomize.config.k8s.io/"):
		batch.Problems = append(batch.Problems, manifest.Problem{Severity: finding.Error, Rule: finding.UnknownKind, File: f.name, Line: parsed.Node().Line,
			Message: "Argo CD takes the source for plain manifests and applies " + f.name + " as a resource, which no cluster knows; drop the directory options or exclude the file"})
	case len(batch.Items) > before:
		batch.Problems = append(batch.Problems, repeatedKeys(f.name, parsed)...)
	case isMap && (len(resources) == 0 || len(object) == 0 && !f.isArgoCD || isManifest(resources[0])):
	case f.isStrict || isMap && object["kind"] == nil && object["apiVersion"] == nil && holdsManifests():
		stray := manifest.Problem{Severity: finding.Error, Rule: finding.MissingField, File: f.name, Line: parsed.Node().Line,
			Message: "this document lacks apiVersion or kind, so it cannot be applied; a stray --- may have cut it off"}
		if !f.isStrict {
			stray.Severity = finding.Warning
		}
		batch.Problems = append(batch.Problems, stray)
	}
}

// isOneJSONResource also gives the line at fault.
func isOneJSONResource(text []byte) (line int, isOne bool) {
	var object map[string]json.RawMessage
	err := json.Unmarshal(text, &object)
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return 1 + bytes.Count(bytes.TrimRight(text[:broken.Offset], "\n"), []byte("\n")), false
	}
	return 1, err == nil && object["kind"] != nil
}

// repeatedKeys makes errors of a document's repeated keys, as a strict decoder refuses even those that lose nothing.
func repeatedKeys(file string, parsed manifest.Document) []manifest.Problem {
	var problems []manifest.Problem
	for _, problem := range parsed.Repeated {
		problem.Severity = finding.Error
		problems = append(problems, problem.In(file))
	}
	return problems
}

func lfsPointer(file string) manifest.Problem {
	return manifest.Problem{Severity: finding.Notice, Rule: finding.NotChecked, File: file, Line: 1,
		Message: file + " is only a Git LFS pointer; check it out with git lfs pull"}
}

// templateAction recognises a file that need not parse until it is filled in.
var templateAction = regexp.MustCompile(`\{\{-?\s*(?:[.$]|(?:if|range|with|include|template|define|cookiecutter)\b)|\$\{\{|\{%|\{\{ [\w.]+ (?:\||\}\})`)

// mayHoldManifest spares the parsing of files that isManifest would find nothing in.
func mayHoldManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion")) || bytes.Contains(text, []byte("kind")) && bytes.Contains(text, []byte("metadata"))
}

// manifestLine tells a broken manifest from other broken YAML or JSON, which is none of our business.
var manifestLine = regexp.MustCompile(`(?m)^(- )?apiVersion ?:|^kind ?: *[A-Z]|\A(\s|---|#.*)*apiVersion ?:|\A\s*\{\s*"(apiVersion|kind)"|^(\{| {1,4}|\t)"apiVersion" ?:`)

// isManifest reports whether a document is meant for a cluster. Two of the
// three usual fields are enough, so that a typo in the third is reported.
func isManifest(r *manifest.Resource) bool {
	_, hasVersion := r.Object["apiVersion"]
	_, hasKind := r.Object["kind"]
	_, hasMetadata := r.Object["metadata"].(map[string]any)
	return hasVersion && hasKind || hasMetadata && (hasVersion || hasKind)
}

// configuresTool recognises files that borrow the shape of a manifest.
func configuresTool(r *manifest.Resource) bool {
	group, _, _ := strings.Cut(r.APIVersion, "/")
	switch group {
	case "builtin", "kustomize.config.k8s.io", "kpt.dev", "fn.kpt.dev", "viaduct.ai",
		"backstage.io", "scaffolder.backstage.io", "chainsaw.kyverno.io", "cli.kyverno.io", "kuttl.dev",
		"skaffold", "kind.x-k8s.io", "k3d.io", "ctlptl.dev", "eksctl.io", "kubeadm.k8s.io", "audit.k8s.io",
		"kubelet.config.k8s.io", "kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io", "apiserver.config.k8s.io",
		"controller-runtime.sigs.k8s.io", "scorecard.operatorframework.io", "krew.googlecontainertools.github.com":
		return true
	case "v1alpha1": // Talos has neither a group nor metadata
		return r.Object["metadata"] == nil
	}
	return r.APIVersion == "v1" && r.Kind == "Config" || r.Annotation("config.kubernetes.io/local-config") == "true"
}
