// Package validate gives the API server's verdict on a resource, in words and
// paths that a person can act on.
//
// A resource goes through three stages. Its fields are held against the schema,
// for unknown ones and wrong types. Those mistakes are fixed in a copy, so that they
// cause no further findings. Then the server's own rules run, from package
// builtin or custom, and each refusal is traced to the field as it was written.
// A valid resource pays only for the first stage and the rules.
package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/builtin"
	"github.com/kubevet/kubevet/internal/validate/custom"
)

// Options adjust the verdicts.
type Options struct {
	// Skip and Reject hold kinds, each as Kind or as apiVersion/Kind. Skip wins.
	Skip, Reject []string
	// RequireSchemas makes a kind with no schema an error.
	RequireSchemas bool
}

// Scope is what a resource's target says about it.
type Scope struct {
	// CRDs are those of the same target.
	CRDs []*schema.Definition
	// Namespace is the destination, for a resource that names none.
	Namespace string
	// Literal is set when nothing will substitute or decrypt values.
	Literal bool
	// Decrypts and HasVariables are exceptions to Literal: for what SOPS encrypted, and for ${NAME}.
	Decrypts, HasVariables bool
	// Partial is set for a fragment: only unknown fields and wrong types count.
	Partial bool
	// MetadataOnly leaves the kind's schema out.
	MetadataOnly bool
}

// Outcome is how a resource counts in the summary.
type Outcome int

// The outcomes.
const (
	Valid Outcome = iota
	Invalid
	// Unchecked resources have no schema.
	Unchecked
	// Skipped resources were left out on request.
	Skipped
)

// Verdict is all that is known of one resource.
type Verdict struct {
	Outcome       Outcome
	Problems      []manifest.Problem
	ClusterScoped bool
	// Err says that a schema could not be downloaded.
	Err error
}

// Validator judges resources. It is safe for concurrent use.
type Validator struct {
	catalog *schema.Catalog
	options Options
	server  func() (*builtin.Server, error)
	custom  *custom.Checker
	// noSchema says why each kind that has no schema lacks one.
	noSchema    parallel.Memo[schema.Kind, manifest.Problem]
	podSecurity func() (*podSecurity, error)
}

// New returns a validator that takes its schemas from a catalog.
func New(catalog *schema.Catalog, options Options) *Validator {
	return &Validator{
		catalog:     catalog,
		options:     options,
		custom:      new(custom.Checker),
		server:      sync.OnceValues(func() (*builtin.Server, error) { return builtin.New(catalog.Release()) }),
		podSecurity: sync.OnceValues(func() (*podSecurity, error) { return newPodSecurity(catalog.Release()) }),
	}
}

// With returns a validator for another view of the same catalog. The two share what they have compiled.
func (v *Validator) With(view *schema.Catalog) *Validator {
	return &Validator{catalog: view, options: v.options, server: v.server, custom: v.custom, podSecurity: v.podSecurity}
}

// Create gives the verdict of a strict dry-run create. It does not change the resource.
func (v *Validator) Create(ctx context.Context, r *manifest.Resource, scope Scope) (verdict Verdict) {
	defer func() {
		// The server answers such a request with an internal error.
		if cause := recover(); cause != nil {
			verdict = verdictOf([]manifest.Problem{{Severity: finding.Error, Rule: finding.InvalidValue, Path: manifest.Keys("kind"),
				Message: fmt.Sprintf("Kubernetes' validation crashes on this resource (%T), as the API server's would", cause)}}, Unchecked)
		}
	}()
	kind := schema.KindOf(r.APIVersion, r.Kind)
	if listed(v.options.Skip, kind) {
		return Verdict{Outcome: Skipped}
	}
	if listed(v.options.Reject, kind) {
		return verdictOf([]manifest.Problem{{Severity: finding.Error, Rule: finding.RejectedKind, Path: manifest.Keys("kind"),
			Message: fmt.Sprintf("the setting reject forbids the kind %s", kind.Kind)}}, Unchecked)
	}
	if problems := identityProblems(r, scope); problems != nil {
		return verdictOf(problems, Unchecked)
	}
	if scope.MetadataOnly {
		problems, err := v.judgeMetadata(ctx, r, kind, scope)
		verdict = verdictOf(problems, Unchecked)
		verdict.Err = err
		return verdict
	}
	schemas, err := v.catalog.Lookup(ctx, kind, scope.CRDs)
	if err == nil && len(schemas) == 0 {
		verdict, err = v.withoutSchema(ctx, r, kind, scope)
	} else if err == nil {
		verdict, err = v.withSchemas(ctx, r, schemas, scope)
	}
	if broken, isBroken := errors.AsType[*schema.BrokenError](err); isBroken {
		return verdictOf([]manifest.Problem{{Severity: finding.Error, Rule: finding.BrokenSchema, Path: manifest.Keys("kind"),
			Message: broken.Error(), Schema: broken.Origin}}, Unchecked)
	}
	if err != nil {
		return Verdict{Outcome: Unchecked, Err: err}
	}
	return verdict
}

// withSchemas fails only what every copy of a CRD refuses, in the words of the copy that refuses least.
func (v *Validator) withSchemas(ctx context.Context, r *manifest.Resource, schemas []*schema.Schema, scope Scope) (best Verdict, err error) {
	judged := false
	for _, candidate := range schemas {
		problems, failure := v.judge(ctx, r, candidate, scope)
		if failure != nil {
			err = failure
			continue
		}
		verdict := verdictOf(problems, Valid)
		if verdict.ClusterScoped = candidate.ClusterScoped; verdict.Outcome == Valid {
			return verdict, nil
		}
		if !judged || len(problems) < len(best.Problems) {
			best, judged = verdict, true
		}
	}
	if judged {
		return best, nil
	}
	return best, err
}

func verdictOf(problems []manifest.Problem, unlessInvalid Outcome) Verdict {
	if slices.ContainsFunc(problems, isError) {
		return Verdict{Outcome: Invalid, Problems: problems}
	}
	return Verdict{Outcome: unlessInvalid, Problems: problems}
}

func isError(problem manifest.Problem) bool { return problem.Severity == finding.Error }

func listed(kinds []string, kind schema.Kind) bool {
	return len(kinds) > 0 && (slices.Contains(kinds, kind.Kind) || slices.Contains(kinds, kind.String()))
}
