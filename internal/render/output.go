package render

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// Batches let one file or render use every processor. A few CRDs may be all its work, so a short one has short batches.
const (
	documentsPerBatch = 32
	fewestBatches     = 32
)

// Output is a render. It is shared, and must not be changed.
type Output struct {
	// Problems are those of a build. The problems of plain files come with their batches.
	Problems []manifest.Problem
	// Failed says that the build gave nothing, for a reason that is among the problems.
	Failed bool
	Trail
	documents []*document
}

// Trail is what a build found out about its own inputs.
type Trail struct {
	// Reads lists the files and folders that it looked for.
	Reads []string
	// LeftOut says what part of the render could not be done here.
	LeftOut []string
	// HasUnfollowed says that it holds resources which deploy others, and that are not followed.
	HasUnfollowed bool
	// ValuesFiles, lowest precedence first, and Templates are those of its charts.
	ValuesFiles, Templates []string
	// IsRandom says that another render could differ.
	IsRandom bool
	// AbsentAPIs lists what its charts looked for in the cluster and did not find.
	AbsentAPIs []string
	// Given holds, for each chart, where its values were set and which of them it ignores.
	Given []helm.GivenValues
}

// Batch is some of a render's resources, and what is wrong with the text that they are in.
type Batch struct {
	Items    []manifest.Item
	Problems []manifest.Problem
}

// document is a part of an output. Those of plain files and a chart's CRDs are parsed when they are needed.
type document struct {
	// text, if set, is what Items searches.
	text   []byte
	crd    *CRD
	parse  func() Batch
	once   sync.Once
	kept   Batch
	isKept atomic.Bool
}

func ready(batch Batch) *document { return &document{parse: func() Batch { return batch }} }

func (d *document) keep() Batch {
	d.once.Do(func() {
		if d.kept = d.parse(); d.text != nil && d.crd == nil {
			manifest.DropNodes(d.kept.Items, func() []manifest.Item { return d.parse().Items })
		}
		d.isKept.Store(true)
	})
	return d.kept
}

// Of returns the output that consists of these resources.
func Of(items []manifest.Item) *Output {
	output := new(Output)
	for i := range items {
		output.documents = append(output.documents, ready(Batch{Items: items[i : i+1]}))
	}
	return output
}

// TextSize is the size of the text that is parsed for its batches.
func (o *Output) TextSize() (size int) {
	for _, one := range o.documents {
		size += len(one.text)
	}
	return size
}

// Batches yields the resources in order. Unless they are kept, each call
// parses them anew, so that a large repository is never in memory whole.
func (o *Output) Batches(keep bool) []func() Batch { return batches(o.documents, keep) }

func batches(documents []*document, keep bool) []func() Batch {
	var loads []func() Batch
	for some := range slices.Chunk(documents, min(1+len(documents)/fewestBatches, documentsPerBatch)) {
		loads = append(loads, func() (all Batch) {
			for _, one := range some {
				load := one.parse
				if keep || one.isKept.Load() {
					load = one.keep
				}
				batch := load()
				all = Batch{append(all.Items, batch.Items...), append(all.Problems, batch.Problems...)}
			}
			return all
		})
	}
	return loads
}

// Items returns the resources, and keeps them. It may leave out those that lack one of the words,
// and a CRD that has one only outside its apiVersion, kind and group.
func (o *Output) Items(words ...string) []manifest.Item {
	return slices.Concat(parallel.Map(o.batchesWith(words), func(load func() Batch) []manifest.Item { return load().Items })...)
}

func (o *Output) batchesWith(words []string) []func() Batch {
	return batches(slices.DeleteFunc(slices.Clone(o.documents), func(one *document) bool {
		return one.text != nil && slices.ContainsFunc(words, func(word string) bool { return !manifest.MayHold(one.text, word) })
	}), true)
}

// Hiding returns the problems for which Items may lack a resource that was meant to be
// there: those of a failed build, or of documents that do not parse or do not say what they are.
func (o *Output) Hiding(words ...string) (problems []manifest.Problem) {
	if o.Failed {
		return o.Problems
	}
	for _, load := range o.batchesWith(words) {
		batch := load()
		problems = append(problems, batch.Problems...)
		for _, item := range batch.Items {
			if item.Kind == "" || item.APIVersion == "" || item.Name+manifest.Get[string](item.Object, "metadata", "generateName") == "" {
				problems = append(problems, manifest.Problem{Severity: finding.Warning, Rule: finding.MissingField, File: item.File,
					Message: "a resource lacks its apiVersion, kind or name"})
			}
		}
	}
	return slices.DeleteFunc(problems, func(problem manifest.Problem) bool { return problem.Rule == finding.DuplicateKey })
}

const crdKind = "CustomResourceDefinition"

// CRD is a resource of that kind. If it has Text, its schemas are only in there.
type CRD struct {
	*manifest.Resource
	Text []byte
}

// CRDs returns the CRDs of a build, and parses no schema.
func (o *Output) CRDs() (crds []CRD) {
	for _, one := range o.documents {
		if one.crd != nil {
			crds = append(crds, *one.crd)
			continue
		}
		for _, item := range one.keep().Items {
			if item.Kind == crdKind {
				crds = append(crds, CRD{Resource: item.Resource})
			}
		}
	}
	return crds
}

func failed(problem manifest.Problem) *Output {
	return &Output{Problems: []manifest.Problem{problem}, Failed: true}
}
