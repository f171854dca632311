package render

import (
	"bytes"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// documentsPerBatch lets one long file use every processor.
const documentsPerBatch = 32

// Files reads plain manifests.
func Files(tree *repo.Tree, names []string) *Output {
	output := new(Output)
	for _, name := range names {
		data, err := tree.ReadFile(name)
		if data = manifest.Text(data); (err == nil || errors.Is(err, repo.ErrTooLarge)) && !mayHoldManifest(data) {
			continue
		}
		if err != nil {
			output.addFault(ReadFault(name, err))
		} else if chunks, fault := manifest.Split(data); fault != nil {
			output.addFault(TextFault(name, *fault))
		} else {
			output.addChunks(name, data, chunks)
		}
	}
	return output
}

// Stream reads manifests that are in no file, and so may be any number.
func Stream(name string, data []byte) *Output {
	output := new(Output)
	data = manifest.Text(data)
	output.addChunks(name, data, slices.Collect(manifest.Chunks(data)))
	return output
}

func (o *Output) addFault(fault Fault) {
	o.Batches = append(o.Batches, func() Batch { return Batch{Faults: []Fault{fault}} })
}

type plainFile struct {
	name   string
	chunks []manifest.Chunk
}

// Mentioning returns the resources of plain files whose text holds any of the words. It parses no others.
func (o *Output) Mentioning(words ...string) []Item {
	var batch Batch
	for _, file := range o.plain {
		for _, chunk := range file.chunks {
			if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(chunk.Text, []byte(word)) }) {
				for _, document := range chunk.Parse() {
					batch.add(file.name, nil, document)
				}
			}
		}
	}
	return batch.Items
}

func (o *Output) addChunks(name string, file []byte, chunks []manifest.Chunk) {
	o.plain = append(o.plain, plainFile{name, chunks})
	for some := range slices.Chunk(chunks, documentsPerBatch) {
		o.Batches = append(o.Batches, func() Batch {
			var batch Batch
			for _, chunk := range some {
				for _, document := range chunk.Parse() {
					batch.add(name, file, document)
				}
			}
			return batch
		})
	}
}

func (b *Batch) add(name string, file []byte, document manifest.Document) {
	if document.Broken != nil && manifestLine.Match(file) {
		b.Faults = append(b.Faults, TextFault(name, *document.Broken))
	}
	before := len(b.Items)
	for _, resource := range document.Resources() {
		if isManifest(resource) {
			b.Items = append(b.Items, Item{Resource: resource, File: name})
		}
	}
	if len(b.Items) > before {
		for _, fault := range document.Repeated {
			b.Faults = append(b.Faults, TextFault(name, fault))
		}
	}
}

// mayHoldManifest spares the parsing of files that isManifest would find nothing in.
func mayHoldManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion")) || bytes.Contains(text, []byte("kind")) && bytes.Contains(text, []byte("metadata"))
}

// manifestLine tells a broken manifest from other broken YAML or JSON, which is none of our business.
var manifestLine = regexp.MustCompile(`(?m)^(- )?apiVersion ?:|^kind ?: *[A-Z]|\A\s*\{\s*"(apiVersion|kind)"|^(\{| {1,4}|\t)"apiVersion" ?:`)

// isManifest reports whether a document is meant for a cluster. Two of the
// three usual fields are enough, so that a slip in the third is reported.
func isManifest(r *manifest.Resource) bool {
	_, hasVersion := r.Object["apiVersion"]
	_, hasKind := r.Object["kind"]
	_, hasMetadata := r.Object["metadata"].(map[string]any)
	if !hasVersion || !hasKind {
		return hasMetadata && (hasVersion || hasKind)
	}
	return !configuresTool(r)
}

// configuresTool recognises files that borrow the shape of a manifest.
func configuresTool(r *manifest.Resource) bool {
	group, _, _ := strings.Cut(r.APIVersion, "/")
	switch group {
	case "builtin", "kustomize.config.k8s.io", "kpt.dev", "fn.kpt.dev", "viaduct.ai",
		"backstage.io", "scaffolder.backstage.io", "chainsaw.kyverno.io", "cli.kyverno.io", "kuttl.dev",
		"skaffold", "kind.x-k8s.io", "k3d.io", "ctlptl.dev", "eksctl.io", "kubeadm.k8s.io", "audit.k8s.io",
		"kubelet.config.k8s.io", "kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io", "apiserver.config.k8s.io",
		"controller-runtime.sigs.k8s.io", "scorecard.operatorframework.io", "krew.googlecontainertools.github.com",
		"v1alpha1": // Talos has no group
		return true
	}
	return r.APIVersion == "v1" && r.Kind == "Config" || r.Annotation("config.kubernetes.io/local-config") == "true"
}

// TextFault places a fault of the text in its file.
func TextFault(name string, fault manifest.Problem) Fault {
	return Fault{
		Place: finding.Place{File: name, Line: fault.Line, Column: fault.Column},
		Rule:  fault.Rule, Message: fault.Message, Path: fault.Path,
	}
}

// ReadFault describes a file that repo.Tree would not give.
func ReadFault(name string, err error) Fault {
	fault := Fault{Place: finding.Place{File: name, Line: 1}, Rule: finding.Unreadable}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, repo.ErrOutside):
		fault.Rule = finding.OutsideRepository
	case errors.Is(err, repo.ErrTooLarge):
		fault.Rule = finding.Limit
	}
	fault.Message = "cannot be read: " + err.Error()
	return fault
}
