package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/builtin"
	"github.com/kubevet/kubevet/internal/validate/custom"
)

// review is the judging of one resource against one schema.
type review struct {
	resource *manifest.Resource
	schema   *schema.Schema
	scope    Scope
	// metadata is the schema of ObjectMeta.
	metadata *schema.Node
	// mended is the resource without its slips of shape, and decoded is that
	// with nulls dropped and defaults filled in, where the schema is what does so.
	mended, decoded map[string]any
	// guessed holds the paths that mending touched, and lost the slips that it could only drop.
	guessed  []manifest.Path
	lost     []slip
	problems []manifest.Problem
	// isCutShort says that there were too many faults to explain them all.
	isCutShort bool
}

// startReview runs the stage that needs only the schema.
func (v *Validator) startReview(r *manifest.Resource, kind *schema.Schema, scope Scope) (*review, error) {
	metadata, err := v.catalog.ObjectMeta()
	if err != nil {
		return nil, err
	}
	rev := &review{resource: r, schema: kind, scope: scope, metadata: metadata, mended: r.Object}
	var slips []slip
	if rev.decoded, slips = rev.shape(r.Object); len(slips) > 0 {
		rev.mend(slips)
		rev.decoded, _ = rev.shape(rev.mended)
	}
	return rev, nil
}

func (v *Validator) judge(ctx context.Context, r *manifest.Resource, kind *schema.Schema, scope Scope) ([]manifest.Problem, error) {
	server, err := v.server()
	if err != nil {
		return nil, err
	}
	rev, err := v.startReview(r, kind, scope)
	if err != nil {
		return nil, err
	}
	handler, deprecation := handlerOf(server, kind), kind.Deprecation
	if handler != nil {
		deprecation = handler.Deprecation
	}
	switch {
	case rev.isCutShort, scope.Partial && kind.Style != schema.Generic:
	case handler != nil:
		refusals, warnings := handler.Create(ctx, rev.decoded, rev.namespace())
		rev.explainRefusals(handler, refusals)
		rev.warn(warnings)
	default:
		if err := v.judgeBySchema(ctx, rev); err != nil {
			return nil, &schema.BrokenError{Origin: kind.Origin, Err: err}
		}
	}
	switch {
	case kind.Style == schema.BuiltIn && !v.catalog.ServedByDefault(kind.Kind):
		rev.add(finding.Warning, finding.UnservedAPI, manifest.Keys("apiVersion"),
			fmt.Sprintf("%s clusters do not serve %s unless it is switched on%s", kind.Origin, kind.APIVersion(), v.servedInstead(kind.Kind)))
	case deprecation != "":
		rev.add(finding.Warning, finding.Deprecated, manifest.Keys("apiVersion"), deprecation)
	}
	return rev.sorted(), nil
}

func handlerOf(server *builtin.Server, kind *schema.Schema) *builtin.Kind {
	if kind.Style != schema.BuiltIn {
		return nil
	}
	return server.Kind(kind.Kind)
}

// explainRefusals makes warnings of the refusals that only a later release would give.
func (rev *review) explainRefusals(handler *builtin.Kind, refusals field.ErrorList) {
	var pinned, later field.ErrorList
	for _, refusal := range refusals {
		if handler.IsFromLaterRelease(refusal) {
			later = append(later, refusal)
		} else {
			pinned = append(pinned, refusal)
		}
	}
	rev.explain(failuresOf(pinned))
	first := len(rev.problems)
	rev.explain(failuresOf(later))
	for i := first; i < len(rev.problems); i++ {
		if problem := &rev.problems[i]; isError(*problem) {
			problem.Severity = finding.Warning
			problem.Message += fmt.Sprintf(" (%s stores this, but cannot act on it)", rev.schema.Origin)
		}
	}
}

func failuresOf(refusals field.ErrorList) []custom.Failure {
	failures := make([]custom.Failure, len(refusals))
	for i, refusal := range refusals {
		failures[i].Err = refusal
	}
	return failures
}

// judgeBySchema is for every kind that has no strategy in Kubernetes' code.
func (v *Validator) judgeBySchema(ctx context.Context, rev *review) error {
	object, refusals := rev.asStored()
	failures := failuresOf(refusals)
	switch {
	case rev.scope.Partial:
		failures = nil
	case rev.schema.Style != schema.Generic:
		more, err := v.custom.Create(ctx, rev.schema, object)
		if err != nil {
			return err
		}
		failures = append(failures, more...)
	}
	rev.explain(failures)
	if rev.schema.JSONSchema == nil {
		return nil
	}
	violations, err := rev.schema.JSONSchema.Validate(object)
	rev.explainViolations(violations)
	return err
}

// asStored returns the object as the schema's rules see it, and what is wrong with its metadata.
func (rev *review) asStored() (map[string]any, field.ErrorList) {
	var metadata metav1.ObjectMeta
	// The shape is right by now, so this cannot fail.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Get[map[string]any](rev.mended, "metadata"), &metadata)
	object, isGenerated := rev.decoded, metadata.Name == "" && metadata.GenerateName != ""
	builtin.Assign(&metadata, !rev.schema.ClusterScoped, rev.namespace())
	if _, hasStatus := object["status"]; isGenerated || hasStatus && rev.schema.StatusSubresource {
		if object = maps.Clone(object); rev.schema.StatusSubresource {
			delete(object, "status")
		}
		if isGenerated {
			object["metadata"] = map[string]any{"name": metadata.Name, "generateName": metadata.GenerateName}
		}
	}
	if rev.schema.Style == schema.BuiltIn && strings.HasSuffix(rev.schema.Kind.Kind, "Review") {
		return object, nil // a question to the server, which is never stored and has no name
	}
	validName := apivalidation.NameIsDNSSubdomain
	if rev.schema.Style == schema.Aggregated || rev.schema.Style != schema.Custom && strings.HasSuffix(rev.schema.Group, ".openshift.io") {
		// Such a server has its own rules for names.
		validName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	return object, apivalidation.ValidateObjectMeta(&metadata, !rev.schema.ClusterScoped, validName, field.NewPath("metadata"))
}

// namespace stands in for the destination unless that is a valid name: it is not this resource's to answer for.
func (rev *review) namespace() string {
	if rev.resource.Namespace == "" && rev.scope.Namespace != "" && len(apivalidation.ValidateNamespaceName(rev.scope.Namespace, false)) == 0 {
		return rev.scope.Namespace
	}
	return metav1.NamespaceDefault
}

func (rev *review) add(severity finding.Severity, rule finding.Rule, path manifest.Path, message string) {
	rev.problems = append(rev.problems, manifest.Problem{Severity: severity, Rule: rule, Path: path, Message: message, Schema: rev.schema.Origin})
}

// refuse adds an error.
func (rev *review) refuse(rule finding.Rule, path manifest.Path, atKey bool, message string) {
	rev.add(finding.Error, rule, path, message)
	rev.problems[len(rev.problems)-1].AtKey = atKey
}

// mostFaults bounds the work of explaining one resource.
const mostFaults = 200

func (rev *review) cutShort() {
	rev.isCutShort = true
	rev.refuse(finding.Limit, manifest.Keys("kind"), false, fmt.Sprintf("the resource has more than %d faults, and the rest are not listed", mostFaults))
}

// sorted gives the problems an order that does not depend on that of maps.
func (rev *review) sorted() []manifest.Problem {
	slices.SortStableFunc(rev.problems, func(a, b manifest.Problem) int { return cmp.Or(comparePaths(a.Path, b.Path), cmp.Compare(a.Message, b.Message)) })
	return slices.CompactFunc(rev.problems, func(a, b manifest.Problem) bool { return a.Message == b.Message && slices.Equal(a.Path, b.Path) })
}

func comparePaths(a, b manifest.Path) int {
	return slices.CompareFunc(a, b, func(a, b manifest.Step) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index)) })
}
