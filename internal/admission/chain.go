// Package admission runs the API server's admission code, as a repository sets it up,
// on an object and on the pods, Jobs and claims that controllers would make of it.
package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate"
)

// Installed is an object of the repository that sets up admission.
type Installed[T runtime.Object] struct {
	*deploy.Object
	Stored T
}

// Chain is the admission that the objects of one namespace, or those of none, go through.
type Chain struct {
	Validator *validate.Validator
	Namespace Namespace
	Ranges    []Installed[*corev1.LimitRange]
	Quotas    []Installed[*corev1.ResourceQuota]
	Bindings  []Binding
}

// Namespace is what the repository tells of a namespace.
type Namespace struct {
	// Stored has no name if the repository does not tell where objects land.
	Stored *corev1.Namespace
	// IsDefined says that the repository creates the namespace, and so gives all its labels.
	IsDefined bool
	// Level is where its Pod Security level is set.
	Level []manifest.Reference
}

// IsEmpty reports whether the chain admits everything.
func (c *Chain) IsEmpty() bool {
	return len(c.Ranges)+len(c.Quotas)+len(c.Bindings)+len(c.Namespace.Level) == 0
}

// Concerns reports whether the chain could refuse a resource, whose kind has the given plural. The others need not be decoded.
func (c *Chain) Concerns(r *manifest.Resource, plural string) bool {
	_, isWorkload := r.PodTemplate()
	return isWorkload || len(c.Ranges)+len(c.Quotas) > 0 || slices.ContainsFunc(c.Bindings, func(binding Binding) bool {
		return binding.program.criteria.names(schema.GroupResource{Group: r.Group(), Resource: plural})
	})
}

// Subject is an object on its way to the server.
type Subject struct {
	*deploy.Object
	Scope validate.Scope
	// Plural is the name of its resource.
	Plural string
	// Stored has the server's defaults. Old is the stored form that it updates, or nil.
	Stored, Old runtime.Object
}

// Refusal is one denied request.
type Refusal struct {
	Rule finding.Rule
	// Key names what refuses, and is the same for every copy of it.
	Key     string
	Message string
	// Fields holds the subject's field at fault, and then others that count.
	Fields []manifest.Path
	// By holds the lines of what refuses.
	By []manifest.Reference
	// Kind is that of the refused object, and IsMade says that a controller makes it of the subject.
	Kind   string
	IsMade bool
	// Doubt says why a real cluster may admit it after all.
	Doubt string
}

// Gap is something that could not be checked, for a reason that lies in a policy or a binding.
type Gap struct {
	At manifest.Reference
	// Param is set if the reason is a parameter without which the server refuses the request.
	Param *Param
}

// Result is what a chain says of a subject.
type Result struct {
	Refusals []Refusal
	Gaps     []Gap
}

// Admit runs the chain in the server's order. Unlike the server it goes on after a refusal, so that one run shows all faults.
func (c *Chain) Admit(ctx context.Context, s *Subject) Result {
	var result Result
	for _, r := range c.requests(ctx, s) {
		refusals := c.invalidDefaults(r)
		if refusals == nil {
			refusals = slices.Concat(c.limits(r), c.podSecurity(r), c.policies(ctx, r, &result.Gaps), c.quotas(r))
		}
		earlier := result.Refusals
		for _, refusal := range refusals {
			// A policy on both workloads and pods finds the same fault twice.
			if !slices.ContainsFunc(earlier, func(other Refusal) bool { return other.Key == refusal.Key }) {
				refusal.Kind, refusal.IsMade = r.kind().Kind, r.isMade || refusal.IsMade
				result.Refusals = append(result.Refusals, refusal)
			}
		}
	}
	return result
}
