package validate

import (
	"cmp"
	"context"
	"crypto/sha256"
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

// resourceCheck is the state of checking one resource against one schema.
type resourceCheck struct {
	resource *manifest.Resource
	schema   *schema.Schema
	scope    Scope
	// metadata is the schema of ObjectMeta.
	metadata *schema.Node
	// fixed is the resource without its unknown fields and wrong types, and decoded is
	// that with nulls dropped and defaults filled in, where the schema is what does so.
	fixed, decoded map[string]any
	// guessed holds the paths that fixing touched, and lost the mistakes that it could only drop.
	guessed  []manifest.Path
	lost     []mistake
	problems []manifest.Problem
	// unlisted names the faults past mostFaults.
	unlisted []string
}

// checkFields runs the stage that needs only the schema.
func (v *Validator) checkFields(r *manifest.Resource, kind *schema.Schema, scope Scope) (*resourceCheck, error) {
	metadata, err := v.catalog.ObjectMeta()
	if err != nil {
		return nil, err
	}
	c := &resourceCheck{resource: r, schema: kind, scope: scope, metadata: metadata, fixed: r.Object}
	if mistakes := c.mistakes(); len(mistakes) > 0 {
		c.fix(mistakes)
	}
	if c.decoded = c.fixed; kind.Style != schema.BuiltIn {
		c.decoded = manifest.Get[map[string]any](c.withDefaults(c.fixed, kind.Root, true))
	}
	return c, nil
}

func (v *Validator) judge(ctx context.Context, r *manifest.Resource, kind *schema.Schema, scope Scope) ([]manifest.Problem, error) {
	server, err := v.server()
	if err != nil {
		return nil, err
	}
	c, err := v.checkFields(r, kind, scope)
	if err != nil {
		return nil, err
	}
	handler, deprecation := handlerOf(server, kind), kind.Deprecation
	if handler != nil {
		deprecation = handler.Deprecation
	}
	switch {
	case scope.Partial && kind.Style != schema.Generic:
	case handler != nil:
		refusals, warnings := handler.Create(ctx, c.decoded, c.namespace())
		c.explainRefusals(handler, refusals)
		c.warn(warnings)
	default:
		if err := v.judgeBySchema(ctx, c); err != nil {
			return nil, &schema.BrokenError{Origin: kind.Origin, Err: err}
		}
	}
	switch {
	case kind.Style == schema.BuiltIn && !v.catalog.ServedByDefault(kind.Kind):
		hint, correction := v.servedInstead(kind.Kind)
		c.add(finding.Warning, finding.UnservedAPI, manifest.Keys("apiVersion"),
			fmt.Sprintf("%s clusters do not serve %s unless it is switched on%s", kind.Origin, kind.APIVersion(), hint))
		c.correct(correction)
	case deprecation != "":
		c.add(finding.Warning, finding.Deprecated, manifest.Keys("apiVersion"), deprecation)
	}
	if len(c.unlisted) > 0 {
		// With the checksum, a comparison sees a new fault among those that are not listed.
		slices.Sort(c.unlisted)
		c.refuse(finding.Limit, manifest.Keys("kind"), false, fmt.Sprintf("the resource has more than %d faults, and the rest are not listed (checksum %.4x)",
			mostFaults, sha256.Sum256([]byte(strings.Join(c.unlisted, "\n")))))
	}
	return c.sorted(), nil
}

func handlerOf(server *builtin.Server, kind *schema.Schema) *builtin.Kind {
	if kind.Style != schema.BuiltIn {
		return nil
	}
	return server.Kind(kind.Kind)
}

// explainRefusals makes warnings of the refusals that only a later release would give.
func (c *resourceCheck) explainRefusals(handler *builtin.Kind, refusals field.ErrorList) {
	var pinned, later field.ErrorList
	for _, refusal := range refusals {
		if handler.IsFromLaterRelease(refusal) {
			later = append(later, refusal)
		} else {
			pinned = append(pinned, refusal)
		}
	}
	c.explain(failuresOf(pinned))
	first := len(c.problems)
	c.explain(failuresOf(later))
	for i := first; i < len(c.problems); i++ {
		if problem := &c.problems[i]; isError(*problem) {
			problem.Severity = finding.Warning
			problem.Message += fmt.Sprintf(" (%s stores this, but cannot act on it)", c.schema.Origin)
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
func (v *Validator) judgeBySchema(ctx context.Context, c *resourceCheck) error {
	object, refusals := c.asStored()
	failures := failuresOf(refusals)
	switch {
	case c.scope.Partial:
		failures = nil
	case c.schema.Style != schema.Generic:
		more, err := v.custom.Create(ctx, c.schema, object)
		if err != nil {
			return err
		}
		failures = append(failures, more...)
	}
	c.explain(failures)
	if c.schema.JSONSchema != nil {
		c.explainViolations(c.schema.JSONSchema.Validate(object))
	}
	return nil
}

// asStored returns the object as the schema's rules see it, and what is wrong with its metadata.
func (c *resourceCheck) asStored() (map[string]any, field.ErrorList) {
	var metadata metav1.ObjectMeta
	// The shape is right by now, so this cannot fail.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Get[map[string]any](c.fixed, "metadata"), &metadata)
	object, isGenerated := maps.Clone(c.decoded), metadata.Name == "" && metadata.GenerateName != ""
	builtin.Assign(&metadata, !c.schema.ClusterScoped, c.namespace())
	if c.schema.StatusSubresource {
		delete(object, "status")
	}
	if isGenerated {
		object["metadata"] = map[string]any{"name": metadata.Name, "generateName": metadata.GenerateName}
	}
	if c.schema.Style == schema.BuiltIn && strings.HasSuffix(c.schema.Kind.Kind, "Review") {
		return object, nil // a question to the server, which is never stored and has no name
	}
	validName := apivalidation.NameIsDNSSubdomain
	if c.schema.Style == schema.Aggregated || c.schema.Style != schema.Custom && strings.HasSuffix(c.schema.Group, ".openshift.io") {
		// Such a server has its own rules for names.
		validName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	return object, apivalidation.ValidateObjectMeta(&metadata, !c.schema.ClusterScoped, validName, field.NewPath("metadata"))
}

// namespace stands in for the destination unless that is a valid name: a bad destination is not this resource's fault.
func (c *resourceCheck) namespace() string {
	if c.resource.Namespace == "" && c.scope.Namespace != "" && len(apivalidation.ValidateNamespaceName(c.scope.Namespace, false)) == 0 {
		return c.scope.Namespace
	}
	return metav1.NamespaceDefault
}

func (c *resourceCheck) add(severity finding.Severity, rule finding.Rule, path manifest.Path, message string) {
	c.problems = append(c.problems, manifest.Problem{Severity: severity, Rule: rule, Path: path, Message: message, Schema: c.schema.Origin})
}

// refuse adds an error.
func (c *resourceCheck) refuse(rule finding.Rule, path manifest.Path, atKey bool, message string) {
	c.add(finding.Error, rule, path, message)
	c.problems[len(c.problems)-1].AtKey = atKey
}

// mostFaults bounds the work of explaining one resource.
const mostFaults = 200

func (c *resourceCheck) leaveOut(path manifest.Path, fault string) {
	c.unlisted = append(c.unlisted, path.String()+" "+fault)
}

// sorted gives the problems an order that does not depend on that of maps.
func (c *resourceCheck) sorted() []manifest.Problem {
	slices.SortStableFunc(c.problems, func(a, b manifest.Problem) int {
		return cmp.Or(comparePaths(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(c.problems, func(a, b manifest.Problem) bool { return a.Message == b.Message && slices.Equal(a.Path, b.Path) })
}

func comparePaths(a, b manifest.Path) int {
	return slices.CompareFunc(a, b, func(a, b manifest.Step) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index)) })
}
