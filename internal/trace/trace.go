// Package trace finds the source line behind a field of a rendered resource.
//
// The verdict comes from an untouched render. For a field at fault, the lines
// that could have produced it are collected from everything the target reads,
// and ranked. If more than one could be the source, the best is marked, the
// target is rendered again, and the mark either shows in the field or not.
// All of a target's open questions share each such render, and their number is
// bounded. What stays open gets the nearest line, marked approximate. In the
// head of a change, an edit to a template takes the blame if undoing it changes the field.
package trace

import (
	"sync"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/inputs"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// Tracer traces fields in one tree. It is safe for concurrent use.
type Tracer struct {
	index       *inputs.Index
	deployments func() map[string]*deploy.Deployment
	output      func(*deploy.Deployment) *render.Output
	variant     func(*deploy.Deployment, recipe.Recipe, repo.Edits) *render.Output

	// byOwner finds a deployment by the Application that owns it.
	byOwner func() map[*manifest.Resource]*deploy.Deployment
	// base is nil unless the tree is the head of a change.
	base    *inputs.Index
	changed inputs.FileSet

	sources    parallel.Memo[*deploy.Deployment, *targetSources]
	edits      parallel.Memo[string, []edit]
	files      parallel.Memo[fileKey, []*section]
	references parallel.Memo[referenceKey, Answer]
	causes     parallel.Memo[causeKey, []finding.Place]
}

// New returns a tracer for a tree's deployments. output gives the untouched render of one, and variant a render with another recipe or with edited files.
func New(index *inputs.Index, deployments []*deploy.Deployment, output func(*deploy.Deployment) *render.Output,
	variant func(*deploy.Deployment, recipe.Recipe, repo.Edits) *render.Output) *Tracer {
	return &Tracer{index: index, output: output, variant: variant, deployments: sync.OnceValue(func() map[string]*deploy.Deployment {
		byName := map[string]*deploy.Deployment{}
		for _, d := range deployments {
			byName[d.Name] = d
		}
		return byName
	}), byOwner: sync.OnceValue(func() map[*manifest.Resource]*deploy.Deployment {
		byOwner := map[*manifest.Resource]*deploy.Deployment{}
		for _, d := range deployments {
			if d.Origin != nil {
				byOwner[d.Origin.Owner] = d
			}
		}
		return byOwner
	})}
}

// Question asks where a field of a resource was written.
type Question struct {
	Item manifest.Item
	// Path may lead to a field that is absent.
	Path manifest.Path
	// AtKey asks for the key rather than the value.
	AtKey bool
	// IsMinor says that the answer is not worth a render.
	IsMinor bool
}

// Answer is a place in the repository.
type Answer struct {
	finding.Place
	Approximate bool
	// IsValue says that the place is that of the very value at fault.
	IsValue bool
}

// Fields answers questions about one target's resources.
func (t *Tracer) Fields(target *deploy.Deployment, questions []Question) []Answer {
	answers := make([]Answer, len(questions))
	var rendered *targetSources
	var open []*fieldSearch
	for i, question := range questions {
		if target.Origin != nil && asksForDestination(question) {
			answers[i] = t.inOrigin(target, manifest.Keys("namespace"), target.Namespace, false)
			continue
		}
		if question.Item.File != "" {
			at := question.Item.Locate(question.Path, question.AtKey)
			answers[i].Place = finding.Place{File: question.Item.File, Line: at.Line, Column: at.Column}
			continue
		}
		if rendered == nil {
			rendered = t.sourcesOf(target)
		}
		open = append(open, rendered.startSearch(question, &answers[i]))
	}
	if rendered != nil {
		rendered.probe(open)
		for _, one := range open {
			*one.answer = rendered.answerTo(one)
		}
		rendered.blameEdits(open)
	}
	return answers
}

// asksForDestination reports whether the namespace at fault is the destination's and not the resource's.
func asksForDestination(q Question) bool {
	return q.Item.Namespace == "" && q.Path.HasPrefix(manifest.Keys("metadata", "namespace"))
}

func (t *Tracer) field(target *deploy.Deployment, question Question) Answer {
	return t.Fields(target, []Question{question})[0]
}

type referenceKey struct {
	resource     *manifest.Resource
	target, path string
}

// Reference returns the line of the other end of a problem.
func (t *Tracer) Reference(other manifest.Reference) Answer {
	return t.references.Get(referenceKey{other.Item.Resource, other.Target, other.Path.String()}, func() Answer {
		return t.field(t.deployments()[other.Target], Question{Item: other.Item, Path: other.Path, AtKey: other.AtKey})
	})
}
