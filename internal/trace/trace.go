// Package trace finds the source line behind a field of a rendered resource.
//
// The verdict comes from an untouched render. For a field at fault, the lines
// that could have produced it are collected from everything the target reads,
// and ranked. If more than one could be the source, the best is marked, the
// target is rendered again, and the mark either shows in the field or not.
// All of a target's open questions share each such render, and their number is
// bounded. What stays open gets the nearest line, marked approximate.
package trace

import (
	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/repo"
)

// Tracer traces fields in one tree. It is safe for concurrent use.
type Tracer struct {
	Index *discover.Index
	// Output gives a target's untouched render.
	Output func(*discover.Target) *render.Output
	// Rerender renders a target with another recipe, or with edited files.
	Rerender func(*discover.Target, recipe.Recipe, repo.Edits) *render.Output

	files parallel.Memo[fileKey, []*section]
}

// Question asks where a field of a resource was written.
type Question struct {
	Item render.Item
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
func (t *Tracer) Fields(target *discover.Target, questions []Question) []Answer {
	answers := make([]Answer, len(questions))
	var rendered *subject
	var open []*inquiry
	for i, question := range questions {
		if deployer := target.Deployer; deployer != nil && asksForDestination(question) {
			answers[i] = t.inDeployer(deployer, manifest.Keys("namespace"), deployer.Namespace, false)
			continue
		}
		if question.Item.File != "" {
			at := question.Item.Locate(question.Path, question.AtKey)
			answers[i].Place = finding.Place{File: question.Item.File, Line: at.Line, Column: at.Column}
			continue
		}
		if rendered == nil {
			rendered = t.subject(target)
		}
		open = append(open, rendered.inquire(question, &answers[i]))
	}
	if rendered != nil {
		rendered.probe(open)
		for _, one := range open {
			*one.answer = rendered.conclude(one)
		}
	}
	return answers
}

// asksForDestination reports whether the namespace at fault is the deployer's and not the resource's.
func asksForDestination(q Question) bool {
	return q.Item.Namespace == "" && q.Path.HasPrefix(manifest.Keys("metadata", "namespace"))
}

func (t *Tracer) field(target *discover.Target, question Question) Answer {
	return t.Fields(target, []Question{question})[0]
}
