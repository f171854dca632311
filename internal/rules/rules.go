// Package rules judges one object in its cluster. Each family of rules has a file, and an entry in families.
package rules

import (
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

// family is the rules that look at the same other objects.
type family struct {
	// check returns a subject's problems. It may be given an object of any kind and any shape.
	check func(*Subject) []manifest.Problem
	// dependents declares what check looks up: given an object before and after a change, either of
	// which may be nil, it selects the objects of the same cluster whose verdict that can alter.
	dependents func(before, after *deploy.Object) []cluster.Query
	// dependentsIn, if set, selects more of them by looking into the model that has after, or else before.
	dependentsIn func(model *cluster.Model, before, after *deploy.Object) []cluster.Query
	// reads, if set, returns all that check takes from the subject itself. A change that leaves it the same is not judged again.
	reads func(*deploy.Object) string
}

func families() []family {
	return []family{
		rendered,
		projects,
		owners,
		namespaces,
		addresses,
		prerequisites,
		definitions,
		waves,
		pruning,
		listeners,
		admitted,
		podNames,
		references,
		selectors,
		autoscalers,
		embeddedFiles,
		reconciled,
	}
}

// Subject is an object to be judged.
type Subject struct {
	*deploy.Object
	Model *cluster.Model
	// IsAlone says that the object is to be judged without regard to any other.
	IsAlone bool
	// Change is nil unless the run compares two trees.
	Change *Change
	// Apply and ClusterScoped are filled in by Judge.
	Apply         deploy.Apply
	ClusterScoped bool
}

// Change is what a change means for one object. The object is judged in both trees.
type Change struct {
	// Other is the object in the other tree, or nil if it is only in this one.
	Other *deploy.Object
	// Base is the model before the change. It is nil if the subject is itself in the base.
	Base *cluster.Model
	// IsEdited says that the two differ, and IsReached that something else which the verdict rests on does.
	IsEdited, IsReached bool
}

// Before returns the object as it was before the change, or nil.
func (s *Subject) Before() *deploy.Object {
	if s.Change == nil || s.Change.Base == nil {
		return nil
	}
	return s.Change.Other
}

// isUnchanged reports whether a change can have no effect on the subject's verdict.
func (s *Subject) isUnchanged() bool {
	return s.Change != nil && !s.Change.IsEdited && !s.Change.IsReached
}

// Outcome is how an object counts in the summary.
type Outcome uint8

// The outcomes, as finding.Summary explains them.
const (
	Valid Outcome = iota
	Invalid
	Unchecked
	Unchanged
	Skipped
)

// Verdict is all that is known of one object.
type Verdict struct {
	Outcome  Outcome
	Problems []manifest.Problem
	// Failures says what work could not be done.
	Failures []string
}

// Judge runs every rule on a subject.
func Judge(s *Subject) Verdict {
	if s.Apply = cluster.Apply(s.Object); s.Apply.Method == deploy.Skip {
		return Verdict{Outcome: Skipped}
	}
	verdict := serverVerdict(s)
	if verdict.Outcome == Skipped {
		return verdict
	}
	for _, one := range families() {
		if s.IsAlone || s.Deployment.IsFragment || s.isUnchanged() {
			break
		}
		if c := s.Change; c == nil || c.IsReached || one.reads == nil || one.reads(s.Object) != one.reads(c.Other) {
			verdict.Problems = append(verdict.Problems, one.check(s)...)
		}
	}
	if s.Deployment.IsFragment {
		verdict.Outcome = Unchecked
	} else if slices.ContainsFunc(verdict.Problems, isError) {
		verdict.Outcome = Invalid
	}
	return verdict
}

// Dependents selects the objects whose verdict can change with an object of their cluster. Either argument may be nil.
func Dependents(model *cluster.Model, before, after *deploy.Object) []cluster.Query {
	var queries []cluster.Query
	for _, one := range families() {
		queries = append(queries, one.dependents(before, after)...)
		if one.dependentsIn != nil {
			queries = append(queries, one.dependentsIn(model, before, after)...)
		}
	}
	return queries
}

func isError(problem manifest.Problem) bool { return problem.Severity == finding.Error }

var outcomes = map[validate.Outcome]Outcome{validate.Valid: Valid, validate.Invalid: Invalid, validate.Unchecked: Unchecked, validate.Skipped: Skipped}
